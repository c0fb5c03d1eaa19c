# The APIs to serve. Switch off one that another operator in the cluster serves.
apis:
  leaderWorkerSet: true
  cloneSet: true
  unitedDeployment: true
  # It needs leaderWorkerSet.
  disaggregatedSet: false
  # CloneSet and UnitedDeployment under apps.tidegate.dev, for a cluster in which OpenKruise serves
  # its own. Read docs/beside-openkruise.md.
  tidegateCloneSet: false
  tidegateUnitedDeployment: false
  # Guards the releases of the workloads that a policy selects. Read docs/guarded-releases.md.
  rolloutPolicy: false

# Where the checks of a RolloutPolicy are asked.
prometheus:
  # Without /api/v1/query, such as http://prometheus-operated.monitoring:9090
  url: ""
  # A Secret in tidegate's namespace, with the authority's ca.crt. An https URL needs it.
  caSecret: ""
  # A Secret in that namespace, of which each key is a header to send, such as Authorization.
  headersSecret: ""
  # The labels of a series that hold its namespace and its pod.
  namespaceLabel: namespace
  podLabel: pod
  # A header or a parameter that is to carry the workload's namespace, for a server or proxy that
  # keeps tenants apart. Without one, whoever may write a policy can read any number on the server.
  namespaceHeader: ""
  namespaceParameter: ""

# Adopts the workloads that an upstream operator ran, once that has stopped. Read docs/migrating.md.
takeover:
  leaderWorkerSet: false
  cloneSet: false
  unitedDeployment: false
  disaggregatedSet: false

# Where the upstream operators run. Their Leases count only there, so name none that tenants can write to.
upstreamNamespaces: [lws-system, kruise-system]

# The namespaces to serve, which must exist. Empty serves all.
namespaces: []

# The most requests that the controller has in flight.
concurrency: 32

# Naming an issuer has cert-manager keep the webhook's certificate. Otherwise tidegate makes its own.
certManager:
  issuerName: ""
  issuerKind: Issuer
  # That of an external issuer, such as awspca.cert-manager.io.
  issuerGroup: ""

# How long a rollout waits for room to surge before it spends maxUnavailable instead. null waits
# 120 s and never takes down a workload's last serving unit; a number set here lifts that protection.
surgeFirstTimeoutSeconds: null

# "volcano" gives each LeaderWorkerSet group a PodGroup.
gangScheduler: ""

# Lets the cluster autoscaler drain nodes that hold LeaderWorkerSet pods.
safeToEvict: false

# Puts off each eviction until the workload can spare the pod, so that a drain costs no more capacity
# than a rollout does. It adds a webhook on pods/eviction, which fails open. Read docs/node-maintenance.md.
drains:
  enabled: false

image:
  repository: localhost/tidegate
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Every replica serves admission; one runs the controller.
replicas: 2

# For an API server that cannot reach pods, as on EKS with a CNI other than Amazon's. Each replica then
# takes both ports below on a node of its own.
hostNetwork: false

ports:
  webhook: 9443
  # /healthz, /readyz and /metrics
  http: 8080

# text or json
logFormat: text

# A hook that holds `helm install` and `helm upgrade` until the API server reaches the webhooks.
awaitAdmission: true

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's dashboard sidecar picks up.
  dashboard: false
  # Added to all three, for the selectors of your Prometheus and Grafana.
  labels: {}

resources:
  requests:
    cpu: 50m
    memory: 64Mi

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Empty spreads the replicas over nodes where it can.
topologySpreadConstraints: []
