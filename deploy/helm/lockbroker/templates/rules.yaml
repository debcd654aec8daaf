{{- if kindIs "slice" .Values.rules -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lockbroker.name" . }}-rules
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lockbroker.labels" . | nindent 4 }}
data:
  rules.yaml: |
    {{- toYaml .Values.rules | nindent 4 }}
{{- end }}
