# Six replicas over three zones, as StatefulSets. A release rolls one zone after another, with one
# pod down at most, and a bad one stops in the first. Editing zone-c's patch rolls that zone alone.
apiVersion: apps.kruise.io/v1alpha1
kind: UnitedDeployment
metadata:
  name: shop
  annotations:
    tidegate.dev/max-unavailable: "1"
spec:
  replicas: 6
  selector:
    matchLabels: { app: shop }
  topology:
    subsets:
      - name: zone-a
        nodeSelectorTerm:
          matchExpressions:
            - { key: topology.kubernetes.io/zone, operator: In, values: [zone-a] }
      - name: zone-b
        nodeSelectorTerm:
          matchExpressions:
            - { key: topology.kubernetes.io/zone, operator: In, values: [zone-b] }
      - name: zone-c
        nodeSelectorTerm:
          matchExpressions:
            - { key: topology.kubernetes.io/zone, operator: In, values: [zone-c] }
        patch:
          spec:
            containers:
              - name: app
                env: [{ name: CACHE, value: large }]
  template:
    statefulSetTemplate:
      metadata:
        labels: { app: shop }
      spec:
        selector:
          matchLabels: { app: shop }
        template:
          metadata:
            labels: { app: shop }
          spec:
            containers:
              - name: app
                image: localhost/app:v1
