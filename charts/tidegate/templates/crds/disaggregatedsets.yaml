{{- /* Generated from crates/api by `make crds`. */ -}}
{{- if .Values.apis.disaggregatedSet }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: disaggregatedsets.disaggregatedset.x-k8s.io
spec:
  group: disaggregatedset.x-k8s.io
  names:
    kind: DisaggregatedSet
    plural: disaggregatedsets
    shortNames:
    - dset
    - disaggset
    singular: disaggregatedset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.slices
      name: Slices
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.rollout.verdict
      name: Verdict
      priority: 1
      type: string
    - jsonPath: .status.rollout.message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: "Runs several roles, such as prefill and decode, and rolls them as one. Further settings are annotations, which tidegate's docs/reference.md describes: tidegate.dev/surge-first-timeout-seconds, tidegate.dev/drain-timeout-seconds."
        properties:
          spec:
            properties:
              placementPolicy:
                description: Keeps each slice's pods together. An edit takes effect with the next rollout.
                properties:
                  topology:
                    description: The key of the node label.
                    type: string
                  type:
                    default: None
                    description: |-
                      ExclusiveSlice gives each slice a value of the node label that no other slice of this set
                      has. ExclusiveTopology keeps other sets away too.
                    enum:
                    - None
                    - ExclusiveSlice
                    - ExclusiveTopology
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              roles:
                description: From 1 to 10. An edit of what any role's pods are made from rolls them all.
                items:
                  properties:
                    metadata:
                      description: For its LeaderWorkerSets.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: A DNS label.
                      type: string
                    scaling:
                      properties:
                        mode:
                          default: Static
                          description: >-
                            Static goes by spec.replicas, and External by the DisaggregatedSetRoleScaler
                            `<set>-<role>`.
                          enum:
                          - Static
                          - External
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    spec:
                      description: >-
                        A LeaderWorkerSet's spec, with no partition. Its replicas and budgets are each
                        slice's.
                      properties:
                        groupIdentity:
                          description: >-
                            Ordinal (the default) numbers the groups, and Hash gives each a random name. It
                            cannot be changed.
                          enum:
                          - Ordinal
                          - Hash
                          type: string
                        groupReplacementPolicy:
                          description: |-
                            Whether a new group waits until the one that it replaces is gone (PostTermination, the
                            default), or starts at once (Immediate, only with Hash).
                          enum:
                          - PostTermination
                          - Immediate
                          type: string
                        leaderWorkerTemplate:
                          description: |-
                            What a group is made of. An edit here starts a rollout. In a LeaderWorkerSet, an edit of
                            the retention policy, maxGroupRestarts or restartBackoff does not.
                          properties:
                            leaderTemplate:
                              description: The leader's pod template. Without it, the leader is made from workerTemplate.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxGroupRestarts:
                              description: >-
                                After so many recreations, a group that fails again stays down until it is told
                                to recover.
                              format: int32
                              minimum: 0.0
                              type: integer
                            persistentVolumeClaimRetentionPolicy:
                              description: What becomes of the claims when the set is deleted, and when it is scaled in.
                              properties:
                                whenDeleted:
                                  default: Retain
                                  enum:
                                  - Retain
                                  - Delete
                                  type: string
                                whenScaled:
                                  default: Retain
                                  enum:
                                  - Retain
                                  - Delete
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            restartBackoff:
                              description: How long after its start a group that failed is recreated.
                              properties:
                                baseSeconds:
                                  default: 10
                                  description: The first wait. It doubles with each recreation.
                                  format: int32
                                  minimum: 0.0
                                  type: integer
                                capSeconds:
                                  default: 300
                                  description: The longest wait.
                                  format: int32
                                  minimum: 0.0
                                  type: integer
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            restartPolicy:
                              default: RecreateGroupOnPodRestart
                              description: >-
                                Whether the whole group is recreated when one of its pods or containers
                                restarts.
                              enum:
                              - RecreateGroupOnPodRestart
                              - RecreateGroupAfterStart
                              - None
                              type: string
                            size:
                              default: 1
                              description: The number of pods in a group, the leader included.
                              format: int32
                              minimum: 0.0
                              type: integer
                            subGroupPolicy:
                              description: Divides each group into subgroups. It cannot be added or removed later.
                              properties:
                                subGroupPolicyType:
                                  default: LeaderWorker
                                  description: Whether the leader belongs to the first subgroup, or to none.
                                  enum:
                                  - LeaderWorker
                                  - LeaderExcluded
                                  type: string
                                subGroupSize:
                                  description: >-
                                    The number of pods in a subgroup. It divides size or size - 1, and cannot be
                                    changed.
                                  format: int32
                                  minimum: 0.0
                                  type: integer
                              required:
                              - subGroupSize
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            volumeClaimTemplates:
                              description: Claims made for every pod, leaders included.
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            workerTemplate:
                              description: The workers' pod template.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - workerTemplate
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        networkConfig:
                          default:
                            subdomainPolicy: Shared
                          properties:
                            subdomainPolicy:
                              default: Shared
                              description: Whether the groups share one headless Service, or each has its own.
                              enum:
                              - Shared
                              - UniquePerReplica
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        placementPolicy:
                          description: Gives each group, or subgroup, a value of a node label to itself.
                          properties:
                            subGroup:
                              description: The same for each subgroup.
                              properties:
                                topology:
                                  description: The key of the node label.
                                  type: string
                                type:
                                  default: None
                                  enum:
                                  - None
                                  - ExclusiveTopology
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            topology:
                              description: The key of the node label, such as kubernetes.io/hostname.
                              type: string
                            type:
                              default: None
                              enum:
                              - None
                              - ExclusiveTopology
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        podTerminationPolicy:
                          description: >-
                            Whether workers are stopped after their leader (Sequential, the default), or
                            with it (Parallel).
                          enum:
                          - Sequential
                          - Parallel
                          type: string
                        replicas:
                          default: 1
                          description: The number of groups.
                          format: int32
                          minimum: 0.0
                          type: integer
                        rolloutStrategy:
                          default:
                            rollingUpdateConfiguration:
                              maxSurge: 0
                              maxUnavailable: 1
                              partition: 0
                            type: RollingUpdate
                          properties:
                            rollingUpdateConfiguration:
                              default:
                                maxSurge: 0
                                maxUnavailable: 1
                                partition: 0
                              properties:
                                maxSurge:
                                  default: 0
                                  description: How many extra groups a rollout may make. A percentage rounds up.
                                  x-kubernetes-int-or-string: true
                                maxUnavailable:
                                  default: 1
                                  description: How many groups may be down during a rollout. A percentage rounds down.
                                  x-kubernetes-int-or-string: true
                                partition:
                                  default: 0
                                  description: Groups below this index stay on the stable revision.
                                  format: int32
                                  minimum: 0.0
                                  type: integer
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type:
                              default: RollingUpdate
                              enum:
                              - RollingUpdate
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        scheduling:
                          description: >-
                            Accepted only as one plain gang for each replica, through Volcano. It cannot be
                            changed.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        startupPolicy:
                          default: LeaderCreated
                          description: Whether workers start once their leader exists, or once it is ready.
                          enum:
                          - LeaderCreated
                          - LeaderReady
                          type: string
                      required:
                      - leaderWorkerTemplate
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    subRoles:
                      description: Not implemented.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - name
                  - spec
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              rolloutStrategy:
                properties:
                  canary:
                    description: Not implemented.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              scalingPolicy:
                description: Accepted with any value. A new count always takes effect at once.
                properties:
                  scaleDownDuringRollout:
                    default: Deferred
                    enum:
                    - Deferred
                    - Immediate
                    type: string
                  scaleUpDuringRollout:
                    default: Deferred
                    enum:
                    - Deferred
                    - Immediate
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              slices:
                default: 1
                description: >-
                  How many copies of all roles there are, from 1 to 100. Lowering it deletes the
                  highest at once.
                format: int32
                minimum: 0.0
                type: integer
            required:
            - roles
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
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
              memory:
                description: What tidegate must not forget when it restarts.
                properties:
                  inherited:
                    description: >-
                      Whether that revision had groups when tidegate first saw it, which it then
                      keeps.
                    type: boolean
                  revision:
                    description: The revision of the spec at the last look.
                    nullable: true
                    type: string
                  room:
                    description: Made once old groups make way for new ones, and GivenBack if that did not help.
                    enum:
                    - Awaited
                    - Made
                    - GivenBack
                    type: string
                  roomMadeTime:
                    description: >-
                      Since when a new group has had no room although all that may make way for it is
                      gone.
                    format: date-time
                    nullable: true
                    type: string
                type: object
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              roleStatuses:
                description: In the order of spec.roles.
                items:
                  description: The counts are of groups, over all slices.
                  properties:
                    availableReplicas:
                      description: The ready groups whose revision has a ready group of every role in their slice.
                      format: int32
                      minimum: 0.0
                      type: integer
                    desiredReplicas:
                      description: The groups that the spec or the scaler asks for.
                      format: int32
                      minimum: 0.0
                      type: integer
                    minAvailableReplicas:
                      description: The desired groups, less maxUnavailable.
                      format: int32
                      minimum: 0.0
                      type: integer
                    name:
                      description: The name of the role.
                      type: string
                    readyReplicas:
                      description: The groups whose pods are all ready.
                      format: int32
                      minimum: 0.0
                      type: integer
                    replicas:
                      description: The groups that have a pod, in any revision.
                      format: int32
                      minimum: 0.0
                      type: integer
                    updatedReplicas:
                      description: The groups that are on the present revision.
                      format: int32
                      minimum: 0.0
                      type: integer
                  type: object
                type: array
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
            type: object
        required:
        - spec
        title: DisaggregatedSet
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
