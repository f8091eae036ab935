apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "fleetplane.name" . }}
  labels: {{- include "fleetplane.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
# Fleetplane never calls the Kubernetes API.
automountServiceAccountToken: false
