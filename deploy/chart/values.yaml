image:
  # Required. Build deploy/Dockerfile, and push it where the cluster can pull it.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The chart brings no Postgres and makes up no secret. Either name a Secret that holds DATABASE_URL and FLEETPLANE_KEY,
existingSecret: ""
# or give both here, and the chart makes the Secret.
databaseUrl: ""
key: ""

# Further settings for every server, such as FLEETPLANE_SWEEP_INTERVAL: 10m. docs/operations.md lists them.
env: {}

api:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

worker:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

service:
  type: ClusterIP
  port: 80

ingress:
  # No Ingress is made without a host.
  host: ""
  className: ""
  # The Secret with the host's certificate. Required with a host, since every request carries a token.
  tlsSecret: ""
  annotations: {}

metrics:
  # Serve /metrics on port 9090 of each pod.
  enabled: true
  # Make a PodMonitor, for the Prometheus operator.
  podMonitor: false

# For a cloud's workload identity, annotate the service account and label the pods as that cloud asks.
serviceAccount:
  annotations: {}
podLabels: {}
podAnnotations: {}

nodeSelector: {}
tolerations: []
