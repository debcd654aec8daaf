{{- $monitor := .Values.serviceMonitor }}
{{- if $monitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "lockbroker.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) $monitor.labels (include "lockbroker.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "lockbroker.selector" . | nindent 6 }}
      app.kubernetes.io/component: headless
  endpoints:
    - port: admin
      path: /metrics
      interval: {{ quote $monitor.interval }}
      scheme: {{ include "lockbroker.scheme" . | lower }}
      {{- with $monitor.tokenSecret }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
      {{- if .Values.tlsSecret }}
      tlsConfig:
        serverName: {{ include "lockbroker.headlessHost" . }}
        ca:
          secret: {name: {{ $monitor.caSecret | default .Values.tlsSecret | quote }}, key: ca.crt}
        {{- with $monitor.certSecret }}
        cert:
          secret: {name: {{ quote . }}, key: tls.crt}
        keySecret: {name: {{ quote . }}, key: tls.key}
        {{- end }}
      {{- end }}
{{- end }}
