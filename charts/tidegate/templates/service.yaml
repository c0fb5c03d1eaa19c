apiVersion: v1
kind: Service
metadata:
  name: {{ include "tidegate.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
spec:
  selector: {{- include "tidegate.selectorLabels" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: http
      port: 8080
      targetPort: http
