# A release that turns ready and then fails is rolled back, with no one watching. It needs the
# chart value apis.rolloutPolicy. The times are short, for a demonstration.
#
# Change the image to localhost/app:flap, which exits a few seconds after it has turned ready. One
# group gets it, and after three failed readings that group is back on the old image. With
# localhost/app:v2, the release stops at half of the groups until `kubectl tidegate approve lws/llm`.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
  labels: { app: llm }
spec:
  replicas: 4
  rolloutStrategy:
    rollingUpdateConfiguration: { maxSurge: 0, maxUnavailable: 1 }
  leaderWorkerTemplate:
    size: 1
    workerTemplate:
      spec:
        terminationGracePeriodSeconds: 1
        containers:
          - name: app
            image: localhost/app:v1
            readinessProbe:
              httpGet: { path: /ready, port: 8080 }
              periodSeconds: 1
              timeoutSeconds: 5
---
apiVersion: tidegate.dev/v1alpha1
kind: RolloutPolicy
metadata:
  name: models
spec:
  selector:
    matchLabels: { app: llm }
  interval: 2s
  steps:
    - { replicas: 1, soak: 10s }
    - { replicas: 50%, soak: 2s, approval: true }
