# Another value for each one of the first release's chart.
apis: { leaderWorkerSet: false, cloneSet: false, unitedDeployment: false }
takeover: { leaderWorkerSet: true, cloneSet: true, unitedDeployment: true }
namespaces: [shop, ai]
concurrency: 8
certManager: { issuerName: internal, issuerKind: ClusterIssuer }
surgeFirstTimeoutSeconds: 0
gangScheduler: volcano
safeToEvict: true
image:
  repository: registry.example.com/tidegate
  tag: pinned
  pullPolicy: Always
  pullSecrets: [{ name: registry }]
replicas: 1
logFormat: json
awaitAdmission: false
monitoring:
  serviceMonitor: true
  alerts: true
  dashboard: true
  labels: { release: prometheus }
resources:
  requests: { cpu: 200m, memory: 1.2Gi }
podAnnotations: { example.com/scrape: "true" }
podLabels: { team: platform }
priorityClassName: system-cluster-critical
nodeSelector: { pool: system }
tolerations: [{ key: dedicated, operator: Exists }]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{ matchExpressions: [{ key: spot, operator: DoesNotExist }] }]
topologySpreadConstraints:
  - { topologyKey: topology.kubernetes.io/zone, maxSkew: 2, whenUnsatisfiable: DoNotSchedule }
