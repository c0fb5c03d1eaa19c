{{- /* Generated from crates/api by `make crds`. */ -}}
{{- if .Values.apis.rolloutPolicy }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: rolloutpolicies.tidegate.dev
spec:
  group: tidegate.dev
  names:
    kind: RolloutPolicy
    plural: rolloutpolicies
    singular: rolloutpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.selector.matchLabels
      name: Selector
      type: string
    - jsonPath: .spec.onFailure
      name: On-Failure
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Takes each release of the workloads that it selects through steps, and rolls
          back one that fails its checks.
        properties:
          spec:
            properties:
              checks:
                description: Prometheus queries, beside the built-in check.
                items:
                  properties:
                    max:
                      description: No series may be above it.
                      format: double
                      type: number
                    min:
                      description: No series may be below it.
                      format: double
                      type: number
                    name:
                      description: A DNS label.
                      type: string
                    noData:
                      default: Wait
                      description: "What an answer with no series, or only NaN, counts as: Wait, Pass or Fail."
                      enum:
                      - Wait
                      - Pass
                      - Fail
                      type: string
                    query:
                      description: |-
                        PromQL. $canary and $stable stand for the label matchers of the new and the old pods, and
                        $interval for the interval.
                      type: string
                  required:
                  - name
                  - query
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              interval:
                default: 1m
                description: The time between readings.
                type: string
              maxFaulty:
                default: 10%
                description: |-
                  A reading fails if more of the new replicas have restarted or lost readiness since the last.
                  A percentage rounds down.
                x-kubernetes-int-or-string: true
              onFailure:
                default: Rollback
                description: Rollback, or Hold, which leaves a failed release as it is.
                enum:
                - Rollback
                - Hold
                type: string
              prePull:
                default: true
                description: Whether new images are pulled on a replica's nodes before it is replaced.
                type: boolean
              selector:
                description: Selects workloads of any served kind in this namespace, by their own labels.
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
              startTimeout:
                default: 30m
                description: Fails a step that is short of its size, and has made no progress for this long.
                type: string
              steps:
                default:
                - approval: false
                  replicas: 1
                  soak: 5m
                description: The rest of the replicas follow the last.
                items:
                  properties:
                    approval:
                      default: false
                      description: Whether it then waits for `kubectl tidegate approve`.
                      type: boolean
                    replicas:
                      description: >-
                        A number or a percentage. It is at least 1 and, short of "100%", leaves one old
                        replica.
                      x-kubernetes-int-or-string: true
                    soak:
                      default: 5m
                      description: For how long its readings must pass.
                      type: string
                  required:
                  - replicas
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            required:
            - selector
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            nullable: true
            properties:
              orders:
                additionalProperties:
                  properties:
                    command:
                      description: Approve, Promote, Abort or Retry.
                      enum:
                      - Approve
                      - Promote
                      - Abort
                      - Retry
                      type: string
                    release:
                      description: The id of the release. An order for any other is ignored.
                      type: string
                    step:
                      description: The step that it approves.
                      format: int32
                      minimum: 0.0
                      type: integer
                  required:
                  - command
                  - release
                  - step
                  type: object
                description: The last order for each workload, by `<kind>/<name>`. The plugin writes them.
                type: object
            type: object
        required:
        - spec
        title: RolloutPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
