{{- /* The operator's rights over workloads, and those of a namespace's users. */ -}}
{{- $name := include "tidegate.fullname" . -}}
{{- $served := include "tidegate.apis" . | fromYamlArray -}}
{{- $apis := .Values.apis -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
rules:
  {{- range $served }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}]
    verbs: [get, list, watch]
  # Where owner permissions are enforced, an owner reference needs `update` on finalizers.
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}/finalizers]
    verbs: [update]
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}/status]
    verbs: [update, patch]
  {{- end }}
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- if or $apis.leaderWorkerSet $apis.cloneSet $apis.tidegateCloneSet }}
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [list, watch, create, patch, delete]
  # To set readiness gates, and CPU and memory in place.
  - apiGroups: [""]
    resources: [pods/status, pods/resize]
    verbs: [patch]
  {{- end }}
  {{- if (.Values.drains).enabled }}
  # An eviction names its pod, and says no more of it.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  {{- end }}
  {{- if $apis.rolloutPolicy }}
  - apiGroups: [tidegate.dev]
    resources: [rolloutpolicies]
    verbs: [list, watch]
  # The pods that pull a release's images.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, delete]
  {{- end }}
  {{- range $served }}
  {{- if eq .plural "clonesets" }}
  # To take the names of deleted pods out of podsToDelete.
  - apiGroups: [{{ .group }}]
    resources: [clonesets]
    verbs: [patch]
  {{- end }}
  {{- end }}
  {{- if $apis.leaderWorkerSet }}
  # Where owner permissions are enforced, adoption needs `delete`.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [tidegate.dev]
    resources: [workersets]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [tidegate.dev]
    resources: [workersets/finalizers]
    verbs: [update]
  # Kueue looks for a StatefulSet. It gets an empty one.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch, create, patch, delete]
  {{- if .Values.takeover.leaderWorkerSet }}
  # Upstream runs the leaders of hash groups in a Deployment.
  - apiGroups: [apps]
    resources: [deployments, replicasets]
    verbs: [list, watch, delete]
  {{- end }}
  {{- if eq .Values.gangScheduler "volcano" }}
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch, create]
  {{- end }}
  {{- end }}
  {{- if or $apis.unitedDeployment $apis.tidegateUnitedDeployment }}
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch, create, patch, delete]
  {{- range $served }}
  {{- if has .plural (list "leaderworkersets" "clonesets") }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}]
    verbs: [create, patch, delete]
  {{- end }}
  {{- end }}
  # To label reserved pods, and to delete those that block a StatefulSet's rollout.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch, delete]
  {{- end }}
  {{- if $apis.disaggregatedSet }}
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [create, patch, delete]
  - apiGroups: [disaggregatedset.x-k8s.io]
    resources: [disaggregatedsetrolescalers]
    verbs: [list, watch, create, delete]
  - apiGroups: [disaggregatedset.x-k8s.io]
    resources: [disaggregatedsetrolescalers/status]
    verbs: [patch]
  {{- end }}
{{- range .Values.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ $name }}-workloads
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "tidegate.labels" $ | nindent 4 }}
{{ include "tidegate.binding" (list $ $name) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "tidegate.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  {{- range $served }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}, {{ .plural }}/status, {{ .plural }}/scale]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $apis.leaderWorkerSet }}
  - apiGroups: [tidegate.dev]
    resources: [workersets]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $apis.disaggregatedSet }}
  - apiGroups: [disaggregatedset.x-k8s.io]
    resources: [disaggregatedsetrolescalers, disaggregatedsetrolescalers/scale]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $apis.rolloutPolicy }}
  - apiGroups: [tidegate.dev]
    resources: [rolloutpolicies, rolloutpolicies/status]
    verbs: [get, list, watch]
  {{- end }}
---
# The view role is part of edit, and edit of admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "tidegate.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  {{- range $served }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}, {{ .plural }}/scale]
    verbs: [create, update, patch, delete, deletecollection]
  {{- end }}
  {{- if $apis.disaggregatedSet }}
  - apiGroups: [disaggregatedset.x-k8s.io]
    resources: [disaggregatedsetrolescalers, disaggregatedsetrolescalers/scale]
    verbs: [update, patch, delete]
  {{- end }}
{{- if $apis.rolloutPolicy }}
---
# A policy's checks read from Prometheus, so writing one is left to admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-policies
  labels:
    {{- include "tidegate.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tidegate.dev]
    resources: [rolloutpolicies]
    verbs: [create, update, patch, delete, deletecollection]
---
# For the plugin's approve, promote, abort and retry.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-steer
  labels:
    {{- include "tidegate.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tidegate.dev]
    resources: [rolloutpolicies/status]
    verbs: [patch]
{{- end }}
