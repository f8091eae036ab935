apiVersion: v1
kind: Service
metadata:
  name: {{ include "fleetplane.name" . }}
  labels: {{- include "fleetplane.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "fleetplane.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
