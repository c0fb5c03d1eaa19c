# A node drain that costs no capacity. It needs the chart value drains.enabled.
#
# Drain a node that holds some of the pods. Group 4 appears elsewhere; when it is ready, one group
# after another is evicted and comes back; then group 4 goes. Four groups serve at every moment.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
spec:
  replicas: 4
  rolloutStrategy:
    rollingUpdateConfiguration:
      maxSurge: 1
      maxUnavailable: 0
  leaderWorkerTemplate:
    size: 3
    workerTemplate:
      spec:
        # The app serves on for this long, while the nodes take it out of the Service.
        terminationGracePeriodSeconds: 3
        containers:
          - name: app
            image: localhost/app:v1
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
