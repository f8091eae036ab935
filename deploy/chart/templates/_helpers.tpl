{{/* Leaves room for a role within the 63 characters of a name. */}}
{{- define "fleetplane.name" -}}
{{- ternary .Release.Name (printf "%s-fleetplane" .Release.Name) (contains "fleetplane" .Release.Name) | trunc 56 | trimSuffix "-" -}}
{{- end }}

{{- define "fleetplane.selector" -}}
app.kubernetes.io/name: fleetplane
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fleetplane.labels" -}}
{{ include "fleetplane.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
