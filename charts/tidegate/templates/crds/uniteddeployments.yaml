{{- /* Generated from crates/api by `make crds`. */ -}}
{{- if .Values.apis.unitedDeployment }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: uniteddeployments.apps.kruise.io
spec:
  group: apps.kruise.io
  names:
    kind: UnitedDeployment
    plural: uniteddeployments
    shortNames:
    - ud
    singular: uniteddeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns: null
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Runs one workload per subset of the nodes, and shares replicas among them.
        properties:
          spec:
            properties:
              replicas:
                description: The total over all subsets. Without it, each subset follows its own number.
                format: int32
                minimum: 0.0
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            nullable: true
            properties:
              observedGeneration:
                format: int64
                type: integer
              rollout:
                description: What tidegate makes of the workload, and what it remembers of the rollout.
                properties:
                  lastProgressTime:
                    description: >-
                      When the work under way began, or last got further. The progress deadline runs
                      from here.
                    format: date-time
                    nullable: true
                    type: string
                  message:
                    description: Why, down to the cause.
                    type: string
                  reason:
                    description: Why, as one word.
                    type: string
                  stableRevision:
                    description: The revision on which lost capacity comes back while a newer one is unproven.
                    nullable: true
                    type: string
                  verdict:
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
        title: UnitedDeployment
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
