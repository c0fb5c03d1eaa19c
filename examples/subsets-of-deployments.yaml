# A UnitedDeployment with one Deployment for each subset.
#
# Without spec.replicas, each subset follows its own number, and must have one. With spec.replicas,
# the subsets without a number share the remainder evenly: 7 in all, with 1 in zone-a, puts 3 in
# each of the others. Numbers that cannot add up to spec.replicas are refused.
apiVersion: apps.kruise.io/v1alpha1
kind: UnitedDeployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: { app: shop }
  topology:
    # A nodeSelectorTerm on each subset would tie it to its zone. These run on any node.
    subsets:
      - { name: zone-a, replicas: 1 }
      - { name: zone-b, replicas: 2 }
      - { name: zone-c, replicas: 1 }
  template:
    deploymentTemplate:
      metadata:
        labels: { app: shop }
      spec:
        strategy:
          rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
        selector:
          matchLabels: { app: shop }
        template:
          metadata:
            labels: { app: shop }
          spec:
            terminationGracePeriodSeconds: 1
            containers:
              - name: app
                image: localhost/app:v1
                imagePullPolicy: IfNotPresent
                readinessProbe:
                  httpGet: { path: /ready, port: 8080 }
                  periodSeconds: 1
                  timeoutSeconds: 5
