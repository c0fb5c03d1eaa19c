{{- /* Generated from crates/api by `make crds`. */ -}}
{{- if .Values.apis.tidegateUnitedDeployment }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: uniteddeployments.apps.tidegate.dev
spec:
  group: apps.tidegate.dev
  names:
    kind: UnitedDeployment
    plural: uniteddeployments
    shortNames:
    - tud
    singular: uniteddeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: DESIRED
      type: integer
    - jsonPath: .status.replicas
      name: CURRENT
      type: integer
    - jsonPath: .status.updatedReplicas
      name: UPDATED
      type: integer
    - jsonPath: .status.readyReplicas
      name: READY
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.rollout.verdict
      name: Verdict
      priority: 1
      type: string
    - jsonPath: .status.rollout.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "Runs one workload per subset of the nodes, and shares replicas among them. Further settings are annotations, which tidegate's docs/reference.md describes: tidegate.dev/max-unavailable, tidegate.dev/drain-timeout-seconds."
        properties:
          spec:
            properties:
              replicas:
                description: The total over all subsets. Without it, each subset follows its own number.
                format: int32
                minimum: 0.0
                type: integer
              revisionHistoryLimit:
                default: 10
                description: How many revisions that are out of use are kept.
                format: int32
                minimum: 0.0
                type: integer
              selector:
                description: Selects the pod template's labels. It cannot be changed.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              template:
                description: The workload that each subset runs. Give exactly one.
                properties:
                  advancedStatefulSetTemplate:
                    description: Not supported.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  cloneSetTemplate:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  deploymentTemplate:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  leaderWorkerSetTemplate:
                    description: Replicas are then counted in groups.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  statefulSetTemplate:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              topology:
                default: {}
                properties:
                  scheduleStrategy:
                    properties:
                      adaptive:
                        properties:
                          rescheduleCriticalSeconds:
                            default: 30
                            description: How long a pod may be unschedulable before its subset counts as full.
                            format: int32
                            minimum: 0.0
                            type: integer
                          reserveUnschedulablePods:
                            description: Keeps unschedulable pods, with stand-ins in later subsets until they run.
                            type: boolean
                          unschedulableDuration:
                            default: 300
                            description: >-
                              Seconds until a full subset is tried again, or that a reserved pod must be
                              ready for.
                            format: int32
                            minimum: 0.0
                            type: integer
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type:
                        default: Fixed
                        description: Under Adaptive, replicas that find no room in a subset move on to the next.
                        enum:
                        - Fixed
                        - Adaptive
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  subsets:
                    description: In order of preference, which is also the order in which they roll.
                    items:
                      properties:
                        maxReplicas:
                          description: The subset is filled up to this before the next gets more than its minimum.
                          x-kubernetes-int-or-string: true
                        minReplicas:
                          description: Granted in list order, before any subset gets more.
                          x-kubernetes-int-or-string: true
                        name:
                          type: string
                        nodeSelectorTerm:
                          description: The nodes that its pods may run on. It cannot be changed.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        patch:
                          description: A strategic merge patch for its pod template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        replicas:
                          description: >-
                            A number, or a percentage of the total. Subsets without it share the remainder
                            evenly.
                          x-kubernetes-int-or-string: true
                        tolerations:
                          description: Added to those of its pods. They cannot be changed.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              updateStrategy:
                default:
                  manualUpdate: {}
                  type: Manual
                properties:
                  manualUpdate:
                    default: {}
                    properties:
                      partitions:
                        additionalProperties:
                          format: int32
                          minimum: 0.0
                          type: integer
                        description: By subset, how many replicas stay on their revision.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type:
                    default: Manual
                    enum:
                    - Manual
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - selector
            - template
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: The counts are of pods, or of groups under a leaderWorkerSetTemplate.
            nullable: true
            properties:
              conditions:
                description: RolledOut is True once the verdict is Done. The others are as upstream has them.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      nullable: true
                      type: string
                    lastUpdateTime:
                      description: When the reason last changed, or progress was last made.
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      description: Why, as a sentence.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that it is about.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: Why, as one word.
                      type: string
                    status:
                      description: "Whether it holds: True, False or Unknown."
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              currentRevision:
                description: The last revision that all replicas were ready on.
                type: string
              labelSelector:
                description: Selects one pod of each replica, for an autoscaler.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              readyReplicas:
                description: The replicas that are ready, over all subsets.
                format: int32
                minimum: 0.0
                type: integer
              replicas:
                description: Reserved pods are left out.
                format: int32
                minimum: 0.0
                type: integer
              reservedPods:
                description: The pods that have no room, and for which other subsets run stand-ins.
                format: int32
                minimum: 0.0
                type: integer
              rollout:
                description: "What tidegate makes of the workload: read this first."
                properties:
                  current:
                    description: What the planner remembers of the rollout under way.
                    nullable: true
                    properties:
                      addedReplicas:
                        description: The replicas that came with the edit, which may start on an unproven revision.
                        format: int32
                        minimum: 0.0
                        type: integer
                      mostServed:
                        description: The most replicas that have served at once.
                        format: int32
                        minimum: 0.0
                        type: integer
                      revision:
                        description: The hash of the revision that it rolls to.
                        type: string
                      waitExpired:
                        description: Whether its wait for room has run out.
                        type: boolean
                    type: object
                  message:
                    description: Why, down to the cause.
                    type: string
                  observedReplicas:
                    description: The replicas wanted at the last look, which tells how many an edit added.
                    format: int32
                    minimum: 0.0
                    type: integer
                  progress:
                    description: How far the work under way has got. Kept only if there is a progress deadline.
                    nullable: true
                    properties:
                      mostReady:
                        description: The most replicas of it that have been ready at once.
                        format: int32
                        minimum: 0.0
                        type: integer
                      revision:
                        description: The hash of the revision wanted.
                        type: string
                      time:
                        description: When either last changed. The deadline runs from here.
                        format: date-time
                        type: string
                    required:
                    - mostReady
                    - revision
                    - time
                    type: object
                  reason:
                    description: Why, as one word.
                    type: string
                  release:
                    description: >-
                      The release that a RolloutPolicy guards, until it has become the stable
                      revision.
                    properties:
                      cause:
                        description: Why it was rejected.
                        type: string
                      checks:
                        description: The last reading of each check. The built-in one is first.
                        items:
                          properties:
                            limit:
                              description: Its bounds, in words.
                              type: string
                            message:
                              description: More about the outcome.
                              type: string
                            name:
                              description: The check's name.
                              type: string
                            outcome:
                              description: Passed, Failed, Skipped, NoData, MetricsUnavailable or BadQuery.
                              enum:
                              - Skipped
                              - Passed
                              - NoData
                              - MetricsUnavailable
                              - BadQuery
                              - Failed
                              type: string
                            value:
                              description: >-
                                Of the series that is furthest out of bounds, or nearest to them. It may be
                                infinite.
                              nullable: true
                              type: string
                          type: object
                        type: array
                      failures:
                        description: The failed readings since the last full soak.
                        format: int32
                        minimum: 0
                        type: integer
                      fault:
                        description: What befell the last of them.
                        type: string
                      faulty:
                        description: The new replicas that have restarted or lost readiness since the last reading.
                        format: int32
                        minimum: 0
                        type: integer
                      id:
                        description: Random. A retry gets a new one.
                        type: string
                      mostProgress:
                        description: >-
                          A count of finished pulls and serving replicas. Each new high starts `waited`
                          anew.
                        format: int32
                        minimum: 0
                        type: integer
                      phase:
                        description: >-
                          Pulling, Starting, Soaking, AwaitingApproval, Complete, Promoted, RolledBack or
                          Failed.
                        enum:
                        - Pulling
                        - Starting
                        - Soaking
                        - AwaitingApproval
                        - Complete
                        - Promoted
                        - RolledBack
                        - Failed
                        type: string
                      policy:
                        description: The name of the policy.
                        type: string
                      policyHash:
                        description: A hash of the policy's spec, which tells of an edit.
                        type: string
                      pulled:
                        description: A hash for each node and set of images that has been pulled.
                        items:
                          type: string
                        type: array
                      readingTime:
                        description: The next reading is due one interval later.
                        format: date-time
                        nullable: true
                        type: string
                      revision:
                        description: The hash of the revision that is released.
                        type: string
                      size:
                        description: How many replicas the step puts on the release.
                        format: int32
                        minimum: 0
                        type: integer
                      skipped:
                        description: The same for the pulls that were given up, as their pod could not run.
                        items:
                          type: string
                        type: array
                      soak:
                        description: How long the step must soak.
                        type: string
                      soaked:
                        description: How long its readings have passed.
                        type: string
                      step:
                        description: From 1. One more than `steps` stands for the rest of the replicas.
                        format: int32
                        minimum: 0
                        type: integer
                      steps:
                        description: How many steps the policy has.
                        format: int32
                        minimum: 0
                        type: integer
                      waited:
                        description: How long it has been short of its size, with no progress.
                        type: string
                    type: object
                  stableRevision:
                    description: >-
                      The hash of the revision on which lost capacity comes back while a newer one is
                      unproven.
                    nullable: true
                    type: string
                  startTime:
                    description: When the rollout under way began.
                    format: date-time
                    nullable: true
                    type: string
                  verdict:
                    description: |-
                      Progressing, Waiting (for the cluster), Held (as you asked), Blocked (until you change
                      something) or Done.
                    enum:
                    - Progressing
                    - Waiting
                    - Held
                    - Blocked
                    - Done
                    type: string
                type: object
              subsetReplicas:
                additionalProperties:
                  format: int32
                  minimum: 0.0
                  type: integer
                description: By subset, the replicas allocated to it.
                type: object
              subsetStatuses:
                description: The counts of each subset.
                items:
                  properties:
                    conditions:
                      description: Schedulable is False while the subset counts as full.
                      items:
                        properties:
                          lastTransitionTime:
                            description: When the status last changed.
                            format: date-time
                            nullable: true
                            type: string
                          lastUpdateTime:
                            description: When the reason last changed, or progress was last made.
                            format: date-time
                            nullable: true
                            type: string
                          message:
                            description: Why, as a sentence.
                            type: string
                          observedGeneration:
                            description: The generation of the spec that it is about.
                            format: int64
                            nullable: true
                            type: integer
                          reason:
                            description: Why, as one word.
                            type: string
                          status:
                            description: "Whether it holds: True, False or Unknown."
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            description: What the condition is about.
                            type: string
                        required:
                        - status
                        - type
                        type: object
                      type: array
                    name:
                      description: The name of the subset.
                      type: string
                    partition:
                      description: How many of its replicas are kept as they are.
                      format: int32
                      minimum: 0.0
                      type: integer
                    readyReplicas:
                      description: Its replicas that are ready.
                      format: int32
                      minimum: 0.0
                      type: integer
                    receiving:
                      description: Replicas are moving here, and other subsets keep theirs until these are ready.
                      type: boolean
                    replicas:
                      description: The replicas allocated to it.
                      format: int32
                      minimum: 0.0
                      type: integer
                    reservedPods:
                      description: Its pods that have no room, and for which other subsets run stand-ins.
                      format: int32
                      minimum: 0.0
                      type: integer
                    updatedReplicas:
                      description: Its replicas that are on the present template and patch.
                      format: int32
                      minimum: 0.0
                      type: integer
                  type: object
                type: array
              updateStatus:
                description: How the rollout is shared among the subsets.
                properties:
                  currentPartitions:
                    additionalProperties:
                      format: int32
                      minimum: 0.0
                      type: integer
                    description: By subset, how many replicas its partition keeps as they are.
                    type: object
                  rollingSubset:
                    description: The subset whose turn it is, where subsets roll one at a time.
                    nullable: true
                    type: string
                  updatedRevision:
                    description: The template's revision.
                    type: string
                type: object
              updatedReadyReplicas:
                description: Those of the updated replicas that are ready.
                format: int32
                minimum: 0.0
                type: integer
              updatedReplicas:
                description: On the present template, and their subset's present patch.
                format: int32
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: UnitedDeployment
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.labelSelector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
{{- end }}
