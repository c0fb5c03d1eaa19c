{{- /* After `helm upgrade --reuse-values`, values that are newer than the release are missing. */ -}}
{{- $webhookPort := int ((.Values.ports).webhook | default 9443) -}}
{{- $httpPort := int ((.Values.ports).http | default 8080) -}}
{{- if eq $webhookPort $httpPort }}
{{- fail (printf "ports.webhook and ports.http are both %d: change one" $httpPort) }}
{{- end -}}
{{- $prometheus := .Values.prometheus | default dict -}}
{{- $secrets := dict -}}
{{- if and .Values.apis.rolloutPolicy $prometheus.url }}
{{- with $prometheus.caSecret }}{{ $_ := set $secrets "ca" . }}{{ end }}
{{- with $prometheus.headersSecret }}{{ $_ := set $secrets "headers" . }}{{ end }}
{{- if and (hasPrefix "https" $prometheus.url) (not $prometheus.caSecret) }}
{{- fail "an https prometheus.url needs prometheus.caSecret, as tidegate's image trusts no authority" }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tidegate.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      {{- /* On the host's network, a new pod may need the ports that an old one holds. */}}
      maxUnavailable: {{ if .Values.hostNetwork }}1{{ else }}0{{ end }}
  selector:
    matchLabels: {{- include "tidegate.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tidegate.selectorLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "tidegate.podSpec" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "tidegate.selectorLabels" . | nindent 14 }}
        {{- end }}
      containers:
        - name: tidegate
          {{- include "tidegate.container" . | nindent 10 }}
          args:
            {{- include "tidegate.args" . | nindent 12 }}
            - "--webhook-address=[::]:{{ $webhookPort }}"
            - "--http-address=[::]:{{ $httpPort }}"
            - --concurrency={{ int .Values.concurrency }}
            {{- with .Values.namespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- $takeover := list }}
            {{- range $api, $asked := .Values.takeover }}
            {{- if $asked }}{{ $takeover = append $takeover (lower $api) }}{{ end }}
            {{- end }}
            {{- with $takeover }}
            - --takeover={{ join "," . }}
            {{- end }}
            {{- if hasKey .Values "upstreamNamespaces" }}
            - --upstream-namespaces={{ join "," .Values.upstreamNamespaces }}
            {{- end }}
            {{- if .Values.certManager.issuerName }}
            - --external-certificate
            {{- end }}
            {{- if not (kindIs "invalid" .Values.surgeFirstTimeoutSeconds) }}
            - --surge-first-timeout-seconds={{ int .Values.surgeFirstTimeoutSeconds }}
            {{- end }}
            {{- with .Values.gangScheduler }}
            - --gang-scheduler={{ . }}
            {{- end }}
            {{- if .Values.safeToEvict }}
            - --safe-to-evict
            {{- end }}
            {{- if (.Values.drains).enabled }}
            - --drains
            {{- end }}
            {{- if .Values.apis.rolloutPolicy }}
            - --rollout-policies
            {{- if $prometheus.url }}
            {{- range $name, $value := omit $prometheus "caSecret" "headersSecret" }}
            {{- if $value }}
            - {{ printf "--prometheus-%s=%s" (kebabcase $name) $value | quote }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- if $secrets.ca }}
            - --prometheus-ca-file=/prometheus/ca/ca.crt
            {{- end }}
            {{- if $secrets.headers }}
            - --prometheus-headers=/prometheus/headers
            {{- end }}
            {{- end }}
          {{- with $secrets }}
          volumeMounts:
            {{- range $name, $_ := . }}
            - { name: prometheus-{{ $name }}, mountPath: /prometheus/{{ $name }}, readOnly: true }
            {{- end }}
          {{- end }}
          env:
            # One heap for all threads, so that each can reuse what another has freed.
            - { name: MALLOC_ARENA_MAX, value: "1" }
          ports:
            - name: webhook
              containerPort: {{ $webhookPort }}
            - name: http
              containerPort: {{ $httpPort }}
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          lifecycle:
            # Admission requests keep arriving until every node has dropped this pod's endpoint.
            preStop:
              sleep: { seconds: 5 }
      {{- with $secrets }}
      volumes:
        {{- range $name, $secret := . }}
        # Without it only checks wait, and the operator still starts.
        - { name: prometheus-{{ $name }}, secret: { secretName: {{ quote $secret }}, optional: true } }
        {{- end }}
      {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tidegate.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tidegate.selectorLabels" . | nindent 6 }}
{{- end }}
