apiVersion: v2
name: fleetplane
description: A self-hosted HTTP control plane for compute fleets
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
