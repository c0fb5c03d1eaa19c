{{- /* Generated from crates/api by `make crds`. */ -}}
{{- if .Values.apis.tidegateCloneSet }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: clonesets.apps.tidegate.dev
spec:
  group: apps.tidegate.dev
  names:
    kind: CloneSet
    plural: clonesets
    shortNames:
    - tclone
    singular: cloneset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: DESIRED
      type: integer
    - jsonPath: .status.updatedReplicas
      name: UPDATED
      type: integer
    - jsonPath: .status.updatedReadyReplicas
      name: UPDATED_READY
      type: integer
    - jsonPath: .status.updatedAvailableReplicas
      name: UPDATED_AVAILABLE
      type: integer
    - jsonPath: .status.readyReplicas
      name: READY
      type: integer
    - jsonPath: .status.replicas
      name: TOTAL
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.template.spec.containers[*].name
      name: CONTAINERS
      priority: 1
      type: string
    - jsonPath: .spec.template.spec.containers[*].image
      name: IMAGES
      priority: 1
      type: string
    - jsonPath: .status.labelSelector
      name: SELECTOR
      priority: 1
      type: string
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
        description: "Runs interchangeable pods. Further settings are annotations, which tidegate's docs/reference.md describes: tidegate.dev/surge-first-timeout-seconds, tidegate.dev/pod-replacement-policy, tidegate.dev/drain-timeout-seconds."
        properties:
          spec:
            properties:
              lifecycle:
                description: Hooks with which another controller holds a pod at a step of its life.
                properties:
                  inPlaceUpdate:
                    description: A pod is not updated while it has any of them, and counts again once it has all.
                    properties:
                      finalizersHandler:
                        items:
                          type: string
                        type: array
                      labelsHandler:
                        additionalProperties:
                          type: string
                        type: object
                      markPodNotReady:
                        description: Takes the pod out of its Services while the hook holds it.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  preDelete:
                    description: A pod is not deleted while it has any of this hook's labels or finalizers.
                    properties:
                      finalizersHandler:
                        items:
                          type: string
                        type: array
                      labelsHandler:
                        additionalProperties:
                          type: string
                        type: object
                      markPodNotReady:
                        description: Takes the pod out of its Services while the hook holds it.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  preNormal:
                    description: >-
                      A new pod does not count as serving until it has all of this hook's labels and
                      finalizers.
                    properties:
                      finalizersHandler:
                        items:
                          type: string
                        type: array
                      labelsHandler:
                        additionalProperties:
                          type: string
                        type: object
                      markPodNotReady:
                        description: Takes the pod out of its Services while the hook holds it.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              minReadySeconds:
                description: How long a new pod must be ready before an old one is given up for it.
                format: int32
                minimum: 0.0
                type: integer
              progressDeadlineSeconds:
                description: >-
                  How long a rollout may go without progress before the Progressing condition
                  turns False.
                format: int32
                minimum: 0.0
                type: integer
              replicas:
                default: 1
                description: The number of pods.
                format: int32
                minimum: 0.0
                type: integer
              revisionHistoryLimit:
                default: 10
                description: How many revisions that are out of use are kept.
                format: int32
                minimum: 0.0
                type: integer
              scaleStrategy:
                default: {}
                properties:
                  disablePVCReuse:
                    description: Whether a lost pod's replacement gets new claims.
                    type: boolean
                  maxUnavailable:
                    description: Scaling up waits while this many pods are unavailable.
                    x-kubernetes-int-or-string: true
                  podsToDelete:
                    description: Pods to delete, by name.
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              selector:
                description: Selects the template's labels. It cannot be changed.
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
                description: The pod template. Any edit here starts a rollout.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              updateStrategy:
                default:
                  maxSurge: 0
                  maxUnavailable: 20%
                  partition: 0
                  type: ReCreate
                properties:
                  inPlaceUpdateStrategy:
                    properties:
                      gracePeriodSeconds:
                        description: How long a pod is out of its Services before its spec changes.
                        format: int32
                        minimum: 0.0
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  maxSurge:
                    default: 0
                    description: How many extra pods a rollout may make. A percentage rounds up.
                    x-kubernetes-int-or-string: true
                  maxUnavailable:
                    default: 20%
                    description: >-
                      How many pods may be down during a rollout. A percentage rounds down with
                      surge, else up.
                    x-kubernetes-int-or-string: true
                  partition:
                    default: 0
                    description: How many pods stay on the stable revision. A percentage rounds up.
                    x-kubernetes-int-or-string: true
                  paused:
                    description: Stops replacement. Scaling and repair go on.
                    type: boolean
                  priorityStrategy:
                    description: "Which pods are updated first: by weight or by order, not both."
                    properties:
                      orderPriority:
                        items:
                          properties:
                            orderedKey:
                              type: string
                          required:
                          - orderedKey
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      weightPriority:
                        items:
                          properties:
                            matchSelector:
                              description: A label selector. Unlike the core type, it refuses a misspelt field or operator.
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
                            weight:
                              format: int32
                              minimum: 0.0
                              type: integer
                          required:
                          - matchSelector
                          - weight
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  scatterStrategy:
                    description: Pods with these labels are spread evenly through the rollout.
                    items:
                      properties:
                        key:
                          type: string
                        value:
                          type: string
                      required:
                      - key
                      - value
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  type:
                    default: ReCreate
                    enum:
                    - ReCreate
                    - InPlaceIfPossible
                    - InPlaceOnly
                    - OnDelete
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              volumeClaimTemplates:
                description: Claims made for every pod.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            required:
            - selector
            - template
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: >-
              The counts are of pods that are neither terminating nor finished, surge
              included.
            nullable: true
            properties:
              availableReplicas:
                description: Ready for minReadySeconds.
                format: int32
                minimum: 0.0
                type: integer
              collisionCount:
                description: Upstream counts clashes of revision hashes here. tidegate has no use for it.
                format: int32
                minimum: 0.0
                type: integer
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
                description: The last revision that all pods were on.
                type: string
              expectedUpdatedReplicas:
                description: Replicas less partition.
                format: int32
                minimum: 0.0
                type: integer
              labelSelector:
                description: Selects the pods, for an autoscaler.
                type: string
              memory:
                description: What tidegate must not forget when it restarts.
                properties:
                  claimsToDelete:
                    description: The instance ids of the removed pods whose claims are yet to be deleted.
                    items:
                      type: string
                    type: array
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
                  neverSelected:
                    description: >-
                      The instance ids of the pods that did not match the selector when they were
                      created.
                    items:
                      type: string
                    type: array
                  roomMadeTime:
                    description: Since when the new revision has had no room although old pods made way for it.
                    format: date-time
                    nullable: true
                    type: string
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
              podFailures:
                description: Present while pods keep failing, and their replacement is slowed down.
                nullable: true
                properties:
                  rounds:
                    description: How many times in a row failed pods were replaced.
                    format: int32
                    minimum: 0.0
                    type: integer
                  time:
                    description: When the last round began.
                    format: date-time
                    type: string
                required:
                - rounds
                - time
                type: object
              readyReplicas:
                description: The pods that are ready.
                format: int32
                minimum: 0.0
                type: integer
              replicas:
                description: The pods that exist.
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
              updateRevision:
                description: The template's revision.
                type: string
              updatedAvailableReplicas:
                description: Those of the updated pods that have been ready for minReadySeconds.
                format: int32
                minimum: 0.0
                type: integer
              updatedReadyReplicas:
                description: Those of the updated pods that are ready.
                format: int32
                minimum: 0.0
                type: integer
              updatedReplicas:
                description: The pods that are on the present template.
                format: int32
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: CloneSet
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
