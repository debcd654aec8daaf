# One address that leads to a ready broker, for curl, grpcurl and bare stubs.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "lockbroker.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lockbroker.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "lockbroker.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 5625
      targetPort: grpc
    {{- if .Values.http.enabled }}
    - name: {{ include "lockbroker.scheme" . | lower }}
      port: 5627
      targetPort: http
    {{- end }}
