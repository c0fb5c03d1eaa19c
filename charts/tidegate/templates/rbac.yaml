{{- /* What the operator needs to run itself. Its rights over workloads are in rbac-workloads.yaml. */ -}}
{{- $name := include "tidegate.fullname" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
rules:
  # Both are created by a PATCH or PUT to their name, which resourceNames can limit, unlike a POST.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch{{ if not .Values.certManager.issuerName }}, create, patch{{ end }}]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, create, update]
  # Admission checks a pod template by a dry run in this namespace.
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [create]
  {{- if .Values.awaitAdmission }}
  # The install hook's dry runs.
  {{- range include "tidegate.apis" . | fromYamlArray }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}]
    verbs: [create]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-cluster
  labels: {{- include "tidegate.labels" . | nindent 4 }}
rules:
  # To see that the installed definitions keep the status whole.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      {{- range include "tidegate.apis" . | fromYamlArray }}
      - {{ .plural }}.{{ .group }}
      {{- end }}
    verbs: [get]
  # Exclusive placement and the order of a scale-in depend on the labels of nodes.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # To see whether an upstream operator is running.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [b8b2488c.x-k8s.io, kruise-manager]
    verbs: [list]
  {{- if .Values.takeover.leaderWorkerSet }}
  - apiGroups: [disaggregatedset.x-k8s.io]
    resources: [disaggregatedsets]
    verbs: [list]
  {{- end }}
  {{- if not .Values.certManager.issuerName }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-cluster
  labels: {{- include "tidegate.labels" . | nindent 4 }}
{{ include "tidegate.binding" (list . (printf "%s-cluster" $name)) }}
