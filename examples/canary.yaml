# Canary: partition says how many pods stay on the old revision.
#
#   edit                 old + new
#   a new image            4 + 1
#   partition: 40%         2 + 3
#   partition: 0           0 + 5   or: kubectl tidegate promote clone/web
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: web
spec:
  replicas: 5
  updateStrategy:
    partition: 80%
    maxSurge: 1
    maxUnavailable: 0
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: app
          image: localhost/app:v1
          imagePullPolicy: IfNotPresent # a CloneSet's default is Always
          resources:
            requests: { cpu: 10m }
          readinessProbe:
            httpGet: { path: /ready, port: 8080 }
            periodSeconds: 1
            timeoutSeconds: 5
