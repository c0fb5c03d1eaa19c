# Three model servers of two pods each. They fill the reserved pool first, and a group that finds no
# room there for 30 s moves on to the spot pool.
apiVersion: apps.kruise.io/v1alpha1
kind: UnitedDeployment
metadata:
  name: llm
spec:
  replicas: 3 # groups
  selector:
    matchLabels: { app: llm }
  topology:
    scheduleStrategy:
      type: Adaptive
      adaptive: { rescheduleCriticalSeconds: 30 }
    subsets:
      - name: reserved
        nodeSelectorTerm:
          matchExpressions:
            - { key: pool, operator: In, values: [reserved] }
      - name: spot
        nodeSelectorTerm:
          matchExpressions:
            - { key: pool, operator: In, values: [spot] }
        patch:
          metadata:
            labels: { interruptible: "true" }
  template:
    leaderWorkerSetTemplate:
      metadata:
        labels: { app: llm }
      spec:
        leaderWorkerTemplate:
          size: 2
          workerTemplate:
            metadata:
              labels: { app: llm }
            spec:
              containers:
                - name: app
                  image: localhost/app:v1
                  resources:
                    limits: { nvidia.com/gpu: 4 }
