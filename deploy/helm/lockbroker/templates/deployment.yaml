{{- include "lockbroker.check" . }}
{{- $secrets := include "lockbroker.secrets" . | fromYaml }}
{{- $hasRules := kindIs "slice" .Values.rules }}
{{- $preStopSeconds := 5 -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "lockbroker.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lockbroker.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  minReadySeconds: {{ int .Values.minReadySeconds }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "lockbroker.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "lockbroker.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      # A Service named lockbroker would add LOCKBROKER_* variables, which is where flags are read from.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $preStopSeconds (mul 2 .Values.drainTimeoutSeconds) 5 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "lockbroker.selector" $ | nindent 14 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: lockbroker
          image: {{ printf "%s:%s" (required "image.repository is required: build deploy/Dockerfile and push it" .Values.image.repository) (required "image.tag is required" .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - {{ required "zookeeper.servers is required" .Values.zookeeper.servers | print "--zookeeper=" | quote }}
            - {{ print "--root=" .Values.zookeeper.root | quote }}
            - --session-timeout={{ int .Values.zookeeper.sessionTimeoutSeconds }}s
            - --listen=:5625
            - --admin-listen=:5626
            {{- if .Values.http.enabled }}
            - --http-listen=:5627
            {{- end }}
            - --drain-timeout={{ int .Values.drainTimeoutSeconds }}s
            - --max-streams={{ int .Values.maxStreams }}
            - --log-format=json
            {{- range $directory, $secret := $secrets }}
            {{- range $flag, $key := $secret.flags }}
            - --{{ $flag }}=/etc/lockbroker/{{ $directory }}/{{ $key }}
            {{- end }}
            {{- end }}
            {{- if $hasRules }}
            - --rules=/etc/lockbroker/rules/rules.yaml
            {{- end }}
            {{- if .Values.zookeeper.tls }}
            - --zookeeper-tls
            {{- end }}
            {{- with .Values.zookeeper.principal }}
            - {{ print "--zookeeper-principal=" . | quote }}
            {{- end }}
            {{- with .Values.zookeeper.serverPrincipal }}
            - {{ print "--zookeeper-server-principal=" . | quote }}
            {{- end }}
            {{- if .Values.insecure }}
            - --insecure
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{ toJson .Values.extraEnv }}
          ports:
            - name: grpc
              containerPort: 5625
            - name: admin
              containerPort: 5626
            {{- if .Values.http.enabled }}
            - name: http
              containerPort: 5627
            {{- end }}
          livenessProbe:
            httpGet:
              path: /livez
              port: admin
              scheme: {{ include "lockbroker.scheme" . }}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: admin
              scheme: {{ include "lockbroker.scheme" . }}
            # Five failures outlast a ZooKeeper election.
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          lifecycle:
            # Time for the nodes to stop sending new connections here.
            preStop:
              sleep:
                seconds: {{ $preStopSeconds }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- if or $secrets $hasRules }}
          # Whole directories, since a file mounted by subPath is never updated.
          volumeMounts:
            {{- range $directory, $_ := $secrets }}
            - name: {{ $directory }}
              mountPath: /etc/lockbroker/{{ $directory }}
              readOnly: true
            {{- end }}
            {{- if $hasRules }}
            - name: rules
              mountPath: /etc/lockbroker/rules
              readOnly: true
            {{- end }}
      volumes:
        {{- range $directory, $secret := $secrets }}
        - name: {{ $directory }}
          secret:
            secretName: {{ quote $secret.name }}
            defaultMode: 288 # 0440
            # Only these: an authority's Secret may hold its private key too.
            items:
              {{- range $secret.flags }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
        {{- end }}
        {{- if $hasRules }}
        - name: rules
          configMap:
            name: {{ include "lockbroker.name" . }}-rules
        {{- end }}
          {{- end }}
