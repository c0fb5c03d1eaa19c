{{- /* The operator fills in the Secret's data and each caBundle, unless cert-manager does. */ -}}
{{- $name := include "tidegate.fullname" . -}}
{{- $protected := list -}}
{{- range include "tidegate.apis" . | fromYamlArray -}}
{{- if has .plural (list "clonesets" "uniteddeployments") }}{{ $protected = append $protected . }}{{ end -}}
{{- end -}}
{{- if .Values.certManager.issuerName -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
spec:
  secretName: {{ $name }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef:
    name: {{ .Values.certManager.issuerName | quote }}
    kind: {{ .Values.certManager.issuerKind | quote }}
    {{- with .Values.certManager.issuerGroup }}
    group: {{ . | quote }}
    {{- end }}
{{- else -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
type: Opaque
{{- end }}
{{- range $step, $kind := dict "default" "MutatingWebhookConfiguration" "validate" "ValidatingWebhookConfiguration" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  labels: {{- include "tidegate.labels" $ | nindent 4 }}
  annotations:
    # Or AKS rewrites each namespaceSelector, and the next upgrade conflicts with it.
    admissions.enforcer/disabled: "true"
    {{- if $.Values.certManager.issuerName }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}
    {{- end }}
webhooks:
  - name: {{ $step }}.tidegate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "tidegate.namespaceSelector" $ | nindent 4 }}
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ $.Release.Namespace | quote }}
        path: /{{ $step }}
    rules:
      {{- range include "tidegate.apis" $ | fromYamlArray }}
      - apiGroups: [{{ .group }}]
        apiVersions: [{{ .version }}]
        resources: [{{ .plural }}]
        operations: [CREATE, UPDATE]
      {{- end }}
    # Other updates, such as the removal of a finalizer, must work while tidegate is down.
    matchConditions:
      - name: changes-spec-or-setting
        expression: >-
          request.operation != 'UPDATE' || object.?spec != oldObject.?spec ||
          [object, oldObject].exists(o, has(o.metadata.annotations) &&
          o.metadata.annotations.exists(key, (key.startsWith('tidegate.dev/') ||
          key.matches('^leaderworkerset[.]sigs[.]k8s[.]io/(subgroup-)?exclusive-topology$')) &&
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
  {{- if and (eq $step "validate") $protected }}
  - name: protect.tidegate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "tidegate.namespaceSelector" $ | nindent 4 }}
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ $.Release.Namespace | quote }}
        path: /validate
    rules:
      {{- range $protected }}
      - apiGroups: [{{ .group }}]
        apiVersions: [{{ .version }}]
        resources: [{{ .plural }}]
        operations: [DELETE]
      {{- end }}
    # Every other deletion must work while tidegate is down.
    objectSelector:
      matchExpressions:
        - { key: policy.kruise.io/delete-protection, operator: In, values: [Always, Cascading] }
  {{- end }}
  {{- if and (eq $step "validate") $.Values.apis.rolloutPolicy }}
  - name: policy.tidegate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "tidegate.namespaceSelector" $ | nindent 4 }}
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ $.Release.Namespace | quote }}
        path: /validate-policy
    rules:
      - apiGroups: [tidegate.dev]
        apiVersions: [v1alpha1]
        resources: [rolloutpolicies]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: changes-spec
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
  {{- end }}
  {{- if and (eq $step "validate") ($.Values.drains).enabled }}
  - name: evict.tidegate.dev
    admissionReviewVersions: [v1]
    # It notes the request on the pod.
    sideEffects: NoneOnDryRun
    # Nodes must drain while tidegate is down.
    failurePolicy: Ignore
    timeoutSeconds: 3
    {{- include "tidegate.namespaceSelector" $ | nindent 4 }}
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ $.Release.Namespace | quote }}
        path: /evict
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
  {{- end }}
{{- end }}
