{{/* Short enough for a Service's name with "-headless" after it. */}}
{{- define "lockbroker.name" -}}
{{- contains "lockbroker" .Release.Name | ternary .Release.Name (print .Release.Name "-lockbroker") | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "lockbroker.headlessHost" -}}
{{ include "lockbroker.name" . }}-headless.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "lockbroker.selector" -}}
app.kubernetes.io/name: lockbroker
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "lockbroker.labels" -}}
{{ include "lockbroker.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "lockbroker.scheme" -}}
{{ if .Values.tlsSecret }}HTTPS{{ else }}HTTP{{ end }}
{{- end }}

{{/* The Secrets in use: for each directory, the Secret, and the flag that takes each of its keys. */}}
{{- define "lockbroker.secrets" -}}
{{- with .Values.tlsSecret }}
tls: {name: {{ quote . }}, flags: {tls-cert: tls.crt, tls-key: tls.key}}
{{- end }}
{{- with .Values.tokensSecret }}
tokens: {name: {{ quote . }}, flags: {tokens: tokens}}
{{- end }}
{{- with .Values.clientCASecret }}
client-ca: {name: {{ quote . }}, flags: {client-ca: ca.crt}}
{{- end }}
{{- with .Values.zookeeper.caSecret }}
zookeeper-ca: {name: {{ quote . }}, flags: {zookeeper-ca: ca.crt}}
{{- end }}
{{- with .Values.zookeeper.certSecret }}
zookeeper-cert: {name: {{ quote . }}, flags: {zookeeper-cert: tls.crt, zookeeper-key: tls.key}}
{{- end }}
{{- with .Values.zookeeper.digestSecret }}
zookeeper-digest: {name: {{ quote . }}, flags: {zookeeper-digest-file: digest}}
{{- end }}
{{- with .Values.zookeeper.saslSecret }}
zookeeper-sasl: {name: {{ quote . }}, flags: {zookeeper-sasl-file: sasl}}
{{- end }}
{{- with .Values.zookeeper.kerberosSecret }}
zookeeper-kerberos: {name: {{ quote . }}, flags: {zookeeper-keytab: keytab, zookeeper-krb5-conf: krb5.conf}}
{{- end }}
{{- end }}

{{/* Stops an install that would only give crashing pods, or failing scrapes. */}}
{{- define "lockbroker.check" -}}
{{- $authenticates := or .Values.tokensSecret .Values.clientCASecret }}
{{- if not (or .Values.insecure (and .Values.tlsSecret $authenticates)) }}
{{- fail "set tlsSecret with tokensSecret or clientCASecret, or insecure=true to let anyone who reaches a broker take and revoke any lock" }}
{{- end }}
{{- if and .Values.clientCASecret (not .Values.tlsSecret) }}
{{- fail "clientCASecret needs tlsSecret" }}
{{- end }}
{{- if and (kindIs "slice" .Values.rules) (not $authenticates) }}
{{- fail "rules need tokensSecret or clientCASecret, to tell who is calling" }}
{{- end }}
{{- with .Values.zookeeper }}
{{- if and .saslSecret .kerberosSecret }}
{{- fail "set zookeeper.saslSecret or zookeeper.kerberosSecret, not both" }}
{{- end }}
{{- if and (or .principal .serverPrincipal) (not .kerberosSecret) }}
{{- fail "zookeeper.principal and zookeeper.serverPrincipal need zookeeper.kerberosSecret" }}
{{- end }}
{{- end }}
{{- $monitor := .Values.serviceMonitor }}
{{- if and $monitor.enabled $authenticates (not (or (and $monitor.tokenSecret .Values.tokensSecret) (and $monitor.certSecret .Values.clientCASecret))) }}
{{- fail "Prometheus must authenticate: set serviceMonitor.tokenSecret (with tokensSecret) or serviceMonitor.certSecret (with clientCASecret)" }}
{{- end }}
{{- end }}
