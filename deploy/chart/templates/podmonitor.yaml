{{- if and .Values.metrics.enabled .Values.metrics.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "fleetplane.name" . }}
  labels: {{- include "fleetplane.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "fleetplane.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
