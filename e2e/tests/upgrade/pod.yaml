# The pod template of every workload that is upgraded.
metadata:
  labels: { app: shop }
  annotations: { example.com/scrape: "true" }
spec:
  terminationGracePeriodSeconds: 2
  initContainers:
    - { name: migrate, image: "localhost/app:v1", args: [init] }
  containers:
    - name: app
      image: localhost/app:v1
      ports: [{ name: http, containerPort: 8080 }]
      env:
        - { name: MODE, value: live }
        - name: POD
          valueFrom: { fieldRef: { fieldPath: metadata.name } }
      resources:
        requests: { cpu: "0.1", memory: 0.5Gi }
        limits: { memory: 1.2Gi }
      readinessProbe:
        httpGet: { path: /ready, port: http }
      volumeMounts:
        - { name: data, mountPath: /data }
        - { name: scratch, mountPath: /tmp }
    - name: logs
      image: localhost/app:v1
      args: [idle]
      resources:
        limits: { cpu: 50m, memory: 100M }
  volumes:
    - { name: scratch, emptyDir: {} }
