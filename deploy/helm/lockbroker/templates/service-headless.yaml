# A name that resolves to every broker, so that an SDK can move its leases from one to another.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "lockbroker.name" . }}-headless
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lockbroker.labels" . | nindent 4 }}
    app.kubernetes.io/component: headless
spec:
  clusterIP: None
  # Without ZooKeeper no broker is ready, and the name would vanish until DNS caches forget that.
  # SDKs pass over a broker that cannot grant.
  publishNotReadyAddresses: true
  selector:
    {{- include "lockbroker.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 5625
      targetPort: grpc
    - name: admin
      port: 5626
      targetPort: admin
