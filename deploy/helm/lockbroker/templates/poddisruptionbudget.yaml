apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "lockbroker.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lockbroker.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # Or a ZooKeeper outage would block every node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "lockbroker.selector" . | nindent 6 }}
