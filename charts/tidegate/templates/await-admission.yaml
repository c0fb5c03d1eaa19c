{{- /*
A ready pod is not yet a reachable webhook: kube-proxy and the API server learn of it a little later.
A readiness probe cannot wait for that, since the Service routes only to ready pods.
*/ -}}
{{- if and .Values.awaitAdmission (gt (int .Values.replicas) 0) -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "tidegate.fullname" . }}-await-admission
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 1
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {{- merge (include "tidegate.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "tidegate.podSpec" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: await-admission
          {{- include "tidegate.container" . | nindent 10 }}
          args:
            {{- include "tidegate.args" . | nindent 12 }}
            - await-admission
{{- end }}
