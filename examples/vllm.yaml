# One model over two nodes of eight GPUs each, served by vLLM: tensor parallel within a node,
# pipeline parallel across them. It needs GPU nodes, so the tests only check that it is admitted.
#
# A release needs two more such nodes, as it starts a second group first. It gives up the old group
# only once the new one has loaded the model and served for a minute.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: vllm
  labels: { app: vllm }
  annotations:
    tidegate.dev/min-ready-seconds: "60"
    tidegate.dev/progress-deadline-seconds: "3600"
spec:
  replicas: 1
  rolloutStrategy:
    rollingUpdateConfiguration: { maxSurge: 1, maxUnavailable: 0 }
  leaderWorkerTemplate:
    size: 2
    leaderTemplate:
      metadata:
        labels: { role: leader }
      spec:
        containers:
          - name: vllm
            image: vllm/vllm-openai:v0.12.0
            command: [vllm, serve, Qwen/Qwen3-235B-A22B]
            args:
              - --tensor-parallel-size=8
              - --pipeline-parallel-size=$(LWS_GROUP_SIZE)
              - --nnodes=$(LWS_GROUP_SIZE)
              - --node-rank=$(LWS_WORKER_INDEX)
              - --master-addr=$(LWS_LEADER_ADDRESS)
            ports:
              - containerPort: 8000
            readinessProbe:
              httpGet: { path: /health, port: 8000 }
            resources:
              limits: { nvidia.com/gpu: 8 }
            volumeMounts:
              - { name: models, mountPath: /root/.cache/huggingface }
              - { name: shared-memory, mountPath: /dev/shm }
        volumes:
          - name: shared-memory
            emptyDir: { medium: Memory, sizeLimit: 16Gi }
    workerTemplate:
      spec:
        containers:
          - name: vllm
            image: vllm/vllm-openai:v0.12.0
            command: [vllm, serve, Qwen/Qwen3-235B-A22B]
            args:
              - --tensor-parallel-size=8
              - --pipeline-parallel-size=$(LWS_GROUP_SIZE)
              - --nnodes=$(LWS_GROUP_SIZE)
              - --node-rank=$(LWS_WORKER_INDEX)
              - --master-addr=$(LWS_LEADER_ADDRESS)
              - --headless
            resources:
              limits: { nvidia.com/gpu: 8 }
            volumeMounts:
              - { name: models, mountPath: /root/.cache/huggingface }
              - { name: shared-memory, mountPath: /dev/shm }
        volumes:
          - name: shared-memory
            emptyDir: { medium: Memory, sizeLimit: 16Gi }
    # Each pod keeps its copy of the weights through restarts and releases.
    volumeClaimTemplates:
      - metadata: { name: models }
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: { storage: 600Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: vllm-http
spec:
  selector:
    leaderworkerset.sigs.k8s.io/name: vllm
    role: leader
  ports:
    - { port: 80, targetPort: 8000 }
