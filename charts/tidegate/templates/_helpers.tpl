{{/* The name of nearly everything here. Short enough to take a suffix. */}}
{{- define "tidegate.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-tidegate" .Release.Name) (contains "tidegate" .Release.Name) -}}
{{- $name | trunc 47 | trimSuffix "-" -}}
{{- end }}

{{- define "tidegate.labels" -}}
app.kubernetes.io/name: tidegate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "tidegate.selectorLabels" -}}
app.kubernetes.io/name: tidegate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end }}

{{/* The APIs that are switched on, as a list for fromYamlArray. */}}
{{- define "tidegate.apis" -}}
{{- if not (has true (values (omit .Values.apis "rolloutPolicy"))) }}
{{- fail "switch on at least one of the workload APIs, such as apis.leaderWorkerSet" }}
{{- end }}
{{- if .Values.apis.leaderWorkerSet }}
- { name: leaderworkerset, group: leaderworkerset.x-k8s.io, version: v1, plural: leaderworkersets }
{{- end }}
{{- if .Values.apis.cloneSet }}
- { name: cloneset, group: apps.kruise.io, version: v1alpha1, plural: clonesets }
{{- end }}
{{- if .Values.apis.unitedDeployment }}
- { name: uniteddeployment, group: apps.kruise.io, version: v1alpha1, plural: uniteddeployments }
{{- end }}
{{- if .Values.apis.disaggregatedSet }}
{{- if not .Values.apis.leaderWorkerSet }}
{{- fail "apis.disaggregatedSet needs apis.leaderWorkerSet, as each role runs as a LeaderWorkerSet" }}
{{- end }}
- { name: disaggregatedset, group: disaggregatedset.x-k8s.io, version: v1, plural: disaggregatedsets }
{{- end }}
{{- if .Values.apis.tidegateCloneSet }}
- { name: cloneset.apps.tidegate.dev, group: apps.tidegate.dev, version: v1alpha1, plural: clonesets }
{{- end }}
{{- if .Values.apis.tidegateUnitedDeployment }}
- { name: uniteddeployment.apps.tidegate.dev, group: apps.tidegate.dev, version: v1alpha1, plural: uniteddeployments }
{{- end }}
{{- end }}

{{/* The flags that the operator and the install hook share. */}}
{{- define "tidegate.args" -}}
{{- $names := list }}
{{- range include "tidegate.apis" . | fromYamlArray }}
{{- $names = append $names .name }}
{{- end -}}
- --namespace={{ .Release.Namespace }}
- --name={{ include "tidegate.fullname" . }}
- --apis={{ join "," $names }}
- --log-format={{ .Values.logFormat }}
{{- end }}

{{/* Identity, placement and the restricted Pod Security level, for every pod here. */}}
{{- define "tidegate.podSpec" -}}
serviceAccountName: {{ include "tidegate.fullname" . }}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "tidegate.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- with .Values.resources }}
resources: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The namespaces that a webhook sees. The install hook's dry runs are in the release's own. */}}
{{- define "tidegate.namespaceSelector" -}}
{{- with .Values.namespaces -}}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values: {{ append . $.Release.Namespace | uniq | toJson }}
{{- end }}
{{- end }}

{{/* The rest of a binding of the ClusterRole `role` to the operator. Takes (list $ role). */}}
{{- define "tidegate.binding" -}}
{{- $top := first . -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ last . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "tidegate.fullname" $top }}
    namespace: {{ $top.Release.Namespace | quote }}
{{- end }}
