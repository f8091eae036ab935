{{- $name := include "fleetplane.name" . }}
{{- $env := dict "FLEETPLANE_LISTEN" "0.0.0.0:8080" "FLEETPLANE_LOG_FORMAT" "json" }}
{{- if .Values.metrics.enabled }}
{{- $_ := set $env "FLEETPLANE_METRICS_LISTEN" "0.0.0.0:9090" }}
{{- end }}
{{- $env = mergeOverwrite $env .Values.env }}
{{- range $role := list "api" "worker" }}
{{- $own := index $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "fleetplane.labels" $ | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "fleetplane.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels: {{- include "fleetplane.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
        {{- range $label, $value := $.Values.podLabels }}
        {{ $label }}: {{ quote $value }}
        {{- end }}
      annotations:
        # Restarts the pods when the chart's own Secret changes.
        checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") $ | sha256sum | quote }}
        {{- if $.Values.metrics.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
        {{- end }}
        {{- range $annotation, $value := $.Values.podAnnotations }}
        {{ $annotation }}: {{ quote $value }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # Otherwise a Service called fleetplane fills the environment with FLEETPLANE_ variables.
      enableServiceLinks: false
      imagePullSecrets: {{- toYaml $.Values.image.pullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml $.Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml $.Values.tolerations | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "fleetplane.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $role }}
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fleetplane
          image: "{{ required "set image.repository" $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, --role, {{ $role }}]
          env:
            {{- range $variable := list "DATABASE_URL" "FLEETPLANE_KEY" }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: {name: {{ $.Values.existingSecret | default $name | quote }}, key: {{ $variable }}}
            {{- end }}
            {{- range $variable, $value := $env }}
            - name: {{ $variable }}
              {{- /* Through JSON, since Helm would write a large number as 1e+06. */}}
              value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            {{- if $.Values.metrics.enabled }}
            - {name: metrics, containerPort: 9090}
            {{- end }}
          # A server listens once it has migrated the database.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          # Not /readyz: a restart does not bring Postgres back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          {{- if eq $role "api" }}
          # Goes on answering until the Service has stopped sending requests here.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources: {{- toYaml $own.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "fleetplane.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "fleetplane.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- end }}
