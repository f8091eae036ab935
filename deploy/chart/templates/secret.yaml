{{- if not .Values.existingSecret }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "fleetplane.name" . }}
  labels: {{- include "fleetplane.labels" . | nindent 4 }}
  annotations:
    # Without the key the database cannot be read, so it outlives the release.
    helm.sh/resource-policy: keep
data:
  DATABASE_URL: {{ required "set existingSecret, or databaseUrl and key" .Values.databaseUrl | b64enc }}
  FLEETPLANE_KEY: {{ required "set existingSecret, or databaseUrl and key" .Values.key | b64enc }}
{{- else if or .Values.databaseUrl .Values.key }}
{{- fail "set existingSecret, or databaseUrl and key, but not both" }}
{{- end }}
