# Two model servers of three pods each: a leader and two workers.
#
# Every container gets LWS_LEADER_ADDRESS, LWS_GROUP_SIZE and LWS_WORKER_INDEX. Delete a worker, and
# its whole group is recreated. Edit a template, and the groups roll one at a time.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 3
    leaderTemplate:
      metadata:
        labels: { role: leader }
      spec:
        terminationGracePeriodSeconds: 2
        containers:
          - name: app
            image: localhost/app:v1
            readinessProbe:
              httpGet: { path: /ready, port: 8080 }
              periodSeconds: 1
              timeoutSeconds: 5
    workerTemplate:
      metadata:
        labels: { role: worker }
      spec:
        terminationGracePeriodSeconds: 2
        containers:
          - name: app
            image: localhost/app:v1
            readinessProbe:
              httpGet: { path: /ready, port: 8080 }
              periodSeconds: 1
              timeoutSeconds: 5
