# Blue-green: minReadySeconds holds a release, and maxSurge steers it.
#
#   edit                 old + new
#   a new image            4 + 2
#   maxSurge: 100%         4 + 4
#   maxSurge: 25%          4 + 1   one of the running new pods stays
#   minReadySeconds: 0     0 + 4
#
# Reverting the image during the hold gives 4 + 0 at once.
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: web
spec:
  replicas: 4
  minReadySeconds: 9999 # may also be set later, together with the new template
  updateStrategy:
    maxSurge: 50%
    maxUnavailable: 0
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      # The app serves on for this long, while the nodes take it out of the Service.
      terminationGracePeriodSeconds: 5
      containers:
        - name: app
          image: localhost/app:v1
          imagePullPolicy: IfNotPresent # a CloneSet's default is Always
          readinessProbe:
            httpGet: { path: /ready, port: 8080 }
            periodSeconds: 1
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: web-http
spec:
  selector: { app: web }
  ports:
    - { port: 80, targetPort: 8080 }
