{{- /* Generated from crates/api by `make crds`. */ -}}
{{- if .Values.apis.leaderWorkerSet }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: leaderworkersets.leaderworkerset.x-k8s.io
spec:
  group: leaderworkerset.x-k8s.io
  names:
    kind: LeaderWorkerSet
    plural: leaderworkersets
    shortNames:
    - lws
    singular: leaderworkerset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Up-to-date
      type: integer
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
        description: "Runs replicas that are each a group of pods: a leader and its workers. Further settings are annotations, which tidegate's docs/reference.md describes: tidegate.dev/surge-first-timeout-seconds, tidegate.dev/min-ready-seconds, tidegate.dev/paused, tidegate.dev/progress-deadline-seconds, tidegate.dev/revision-history-limit, tidegate.dev/update-policy, tidegate.dev/drain-timeout-seconds."
        properties:
          spec:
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
          status:
            description: The counts are of groups, surge included.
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
              groupRestarts:
                description: The groups that failed lately, and are recreated with backoff.
                items:
                  properties:
                    cause:
                      description: The pod, container and exit code of the last failure.
                      type: string
                    failures:
                      description: How often it failed without ten healthy minutes in between.
                      format: int32
                      minimum: 0.0
                      type: integer
                    group:
                      description: The group's index or, for a hash group, a number from the start of its key.
                      format: int32
                      minimum: 0.0
                      type: integer
                    leaderUID:
                      description: The leader at the last failure, which is thus counted once.
                      type: string
                    neverReady:
                      description: >-
                        Whether Kueue evicted it for not turning ready. Its gate is then no lack of
                        room.
                      type: boolean
                    retryTime:
                      description: The group is not made again before this time.
                      format: date-time
                      type: string
                    revision:
                      description: The revision that failed.
                      type: string
                  required:
                  - cause
                  - failures
                  - group
                  - leaderUID
                  - retryTime
                  - revision
                  type: object
                type: array
              hpaPodSelector:
                description: Selects the leaders.
                type: string
              memory:
                description: What tidegate must not forget when it restarts.
                properties:
                  claimsToDelete:
                    description: The removed groups whose claims are yet to be deleted, such as "2-3".
                    type: string
                  crashedRevision:
                    description: >-
                      The hash of the revision being rolled out, if it has crashed. No room is made
                      for it.
                    nullable: true
                    type: string
                  drain:
                    description: The evictions under way.
                    nullable: true
                    properties:
                      asked:
                        description: The replicas that are to be evicted.
                        items:
                          properties:
                            id:
                              description: A pod's name, or a group's index or number.
                              type: string
                            revision:
                              description: The hash of its revision.
                              type: string
                          required:
                          - id
                          - revision
                          type: object
                        type: array
                      idleTime:
                        description: >-
                          Since when tidegate has done all that it can. A request that is not repeated
                          then lapses.
                        format: date-time
                        nullable: true
                        type: string
                      standIns:
                        description: The ids of the replicas that cover for them.
                        items:
                          type: string
                        type: array
                      startTime:
                        description: When the first of them was seen.
                        format: date-time
                        type: string
                      vacancies:
                        description: Those that were, and whose successors do not serve yet.
                        items:
                          properties:
                            id:
                              description: A pod's name, or a group's index or number.
                              type: string
                            revision:
                              description: The hash of its revision.
                              type: string
                          required:
                          - id
                          - revision
                          type: object
                        type: array
                    required:
                    - startTime
                    type: object
                  moreFailedGroups:
                    description: The failed groups that groupRestarts has no space for.
                    type: string
                  regrouping:
                    description: The latest attempt to make whole groups out of partly placed ones.
                    nullable: true
                    properties:
                      group:
                        description: The group whose turn it is to find room.
                        format: int32
                        minimum: 0
                        type: integer
                      placedGroups:
                        description: The most groups that have been wholly placed since.
                        format: int32
                        minimum: 0
                        type: integer
                      placedPods:
                        description: The pods that had a node when the attempt began.
                        format: int32
                        minimum: 0
                        type: integer
                      step:
                        description: Deleting the groups that lack room, Placing them one at a time, or Finished.
                        enum:
                        - Deleting
                        - Placing
                        - Finished
                        type: string
                      time:
                        description: When that step began.
                        format: date-time
                        type: string
                    required:
                    - group
                    - placedGroups
                    - placedPods
                    - step
                    - time
                    type: object
                  restartCounts:
                    description: >-
                      How often each group was recreated. Kept only under maxGroupRestarts or
                      restartBackoff.
                    items:
                      properties:
                        cause:
                          description: The last failure.
                          type: string
                        count:
                          description: The recreations so far.
                          format: int32
                          minimum: 0
                          type: integer
                        exhausted:
                          description: Whether it has failed once more than maxGroupRestarts allows, and so stays down.
                          type: boolean
                        group:
                          description: The group's index or, for a hash group, a number from the start of its key.
                          format: int32
                          minimum: 0
                          type: integer
                        leaderUID:
                          description: The leader at the last failure, which is thus counted once.
                          type: string
                        retryTime:
                          description: Under restartBackoff, the group is not made again before this time.
                          format: date-time
                          nullable: true
                          type: string
                        revision:
                          description: The revision that failed. Another one starts from 0.
                          type: string
                      type: object
                    type: array
                  roomMadeTime:
                    description: Since when the new revision has had no room although old pods made way for it.
                    format: date-time
                    nullable: true
                    type: string
                  sharedRestart:
                    description: The backoff that those groups share.
                    nullable: true
                    properties:
                      cause:
                        description: The pod, container and exit code of the last failure.
                        type: string
                      failures:
                        description: How often it failed without ten healthy minutes in between.
                        format: int32
                        minimum: 0
                        type: integer
                      group:
                        description: The group's index or, for a hash group, a number from the start of its key.
                        format: int32
                        minimum: 0
                        type: integer
                      leaderUID:
                        description: The leader at the last failure, which is thus counted once.
                        type: string
                      neverReady:
                        description: >-
                          Whether Kueue evicted it for not turning ready. Its gate is then no lack of
                          room.
                        type: boolean
                      retryTime:
                        description: The group is not made again before this time.
                        format: date-time
                        type: string
                      revision:
                        description: The revision that failed.
                        type: string
                    required:
                    - cause
                    - failures
                    - group
                    - leaderUID
                    - retryTime
                    - revision
                    type: object
                  stableCorrectedTime:
                    description: |-
                      A restore showed that the newest revision is not the stable one. The pods that were made
                      from it up to this time are replaced.
                    format: date-time
                    nullable: true
                    type: string
                  stableIsProvisional:
                    description: >-
                      The stable revision was told from the pods, so one that a restore marks as
                      stable replaces it.
                    type: boolean
                  unavailableGivenBack:
                    description: >-
                      The maxUnavailable that made no room, and so was given back to the stable
                      revision.
                    format: int32
                    minimum: 0
                    nullable: true
                    type: integer
                type: object
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              readyReplicas:
                description: The groups whose pods are all ready.
                format: int32
                minimum: 0.0
                type: integer
              replicas:
                description: The groups that have a pod.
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
              updatedReplicas:
                description: The groups that are on the present template.
                format: int32
                minimum: 0.0
                type: integer
              wholeGroups:
                description: >-
                  The groups that have had all their pods, such as "0-3,5". One that now lacks a
                  pod lost it.
                type: string
            type: object
        required:
        - spec
        title: FullLeaderWorkerSet
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.hpaPodSelector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
{{- end }}
