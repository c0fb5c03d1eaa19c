# One replica rolls without downtime.
#
# Change the image or the CPU request. Group 1 appears on the new template; when it is ready,
# group 0 is replaced; when that is ready, group 1 goes. A group is serving at every moment.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
spec:
  replicas: 1
  rolloutStrategy:
    rollingUpdateConfiguration:
      maxSurge: 25% # rounds up to 1
      maxUnavailable: 25% # rounds down to 0
  leaderWorkerTemplate:
    size: 3 # a leader and two workers
    workerTemplate:
      spec:
        # The app serves on for this long, while the nodes take it out of the Service.
        terminationGracePeriodSeconds: 5
        containers:
          - name: app
            image: localhost/app:v1
            resources:
              requests: { cpu: 10m }
            readinessProbe:
              httpGet: { path: /ready, port: 8080 }
              periodSeconds: 1
              timeoutSeconds: 5
---
# Clients call the leaders.
apiVersion: v1
kind: Service
metadata:
  name: llm-http
spec:
  selector:
    leaderworkerset.sigs.k8s.io/name: llm
    leaderworkerset.sigs.k8s.io/worker-index: "0"
  ports:
    - { port: 80, targetPort: 8080 }
