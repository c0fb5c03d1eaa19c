# In place: a new image, new labels, or more CPU or memory leave each pod where it is, with its
# address and its volumes. So do new annotations. Other edits of the pod's spec recreate it.
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: web
spec:
  replicas: 3
  updateStrategy:
    type: InPlaceIfPossible
    maxUnavailable: 1
    inPlaceUpdateStrategy:
      gracePeriodSeconds: 2 # out of the Service for this long, before a container restarts
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      terminationGracePeriodSeconds: 4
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
---
apiVersion: v1
kind: Service
metadata:
  name: web-http
spec:
  selector: { app: web }
  ports:
    - { port: 80, targetPort: 8080 }
