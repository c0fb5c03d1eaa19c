# A bad release costs no capacity, even though maxUnavailable would allow it.
#
# Change the image to localhost/app:missing. The old pod serves on, the new one waits in
# ImagePullBackOff, and `kubectl describe lws llm` says that this holds the rollout. If the old pod
# is lost meanwhile, it comes back on the old image. A good image, or the old one again, then
# completes the rollout.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
spec:
  replicas: 1
  rolloutStrategy:
    rollingUpdateConfiguration:
      maxSurge: 2
      maxUnavailable: 1 # not spent until a group on the new template has turned ready
  leaderWorkerTemplate:
    size: 1
    workerTemplate:
      spec:
        # The app serves on for this long, while the nodes take it out of the Service.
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
  selector:
    leaderworkerset.sigs.k8s.io/name: llm
    leaderworkerset.sigs.k8s.io/worker-index: "0"
  ports:
    - { port: 80, targetPort: 8080 }
