# When the image of every member changes, a group restarts where it stands, and keeps its GPUs, its
# addresses and its local model cache. Set the annotation before the pods are made: they need a
# readiness gate, which cannot be added later.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
  annotations:
    tidegate.dev/update-policy: InPlaceIfPossible
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        terminationGracePeriodSeconds: 5
        containers:
          - name: app
            image: localhost/app:v1
            readinessProbe:
              httpGet: { path: /ready, port: 8080 }
              periodSeconds: 1
              timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: llm-http
spec:
  selector: { leaderworkerset.sigs.k8s.io/name: llm, leaderworkerset.sigs.k8s.io/worker-index: "0" }
  ports:
    - { port: 80, targetPort: 8080 }
