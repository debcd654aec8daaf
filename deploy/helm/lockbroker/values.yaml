# Required. No image is published: build deploy/Dockerfile and push it to a registry of yours.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

zookeeper:
  # Required: HOST:PORT[,HOST:PORT...][/CHROOT]
  servers: ""
  root: /lockbroker
  sessionTimeoutSeconds: 20
  # TLS with the system's authorities. Either of the next two implies TLS.
  tls: false
  # A Secret with ca.crt: the authorities to trust instead.
  caSecret: ""
  # A Secret with tls.crt and tls.key: the brokers' client certificate.
  certSecret: ""
  # A Secret with digest: USER:PASSWORD.
  digestSecret: ""
  # For SASL, give one of the next two. Brokers follow changes to either without a restart.
  # A Secret with sasl: USER:PASSWORD, for DIGEST-MD5.
  saslSecret: ""
  # A Secret with keytab and krb5.conf.
  kerberosSecret: ""
  # The brokers' principal, if the keytab has several.
  principal: ""
  # The servers' principal, if it is not zookeeper/_HOST.
  serverPrincipal: ""

# Give tlsSecret, and tokensSecret or clientCASecret or both. Brokers follow changes to them, and to
# the rules, without a restart.
# A Secret with tls.crt and tls.key, valid for NAME.NAMESPACE.svc and NAME-headless.NAMESPACE.svc.
tlsSecret: ""
# A Secret with tokens: lines of IDENTITY TOKEN [EXPIRY].
tokensSecret: ""
# A Secret with ca.crt: the authorities whose client certificates are accepted.
clientCASecret: ""
# Allows doing without the above. Without authentication, whoever reaches a broker can take and revoke any lock.
insecure: false

# With a list, whatever it does not allow is denied. With null, every authenticated caller may do everything.
#   - {identity: billing, allow: [acquire, read], prefix: billing/}
#   - {identity: prometheus, allow: [monitor]}
rules: null

# JSON over HTTP, on port 5627 of the Service. It has the same TLS, credentials and rules.
http:
  enabled: false

replicas: 3
# How long a stopping broker waits for its clients to move, and then for ZooKeeper.
drainTimeoutSeconds: 2
# The pause between one pod and the next in a rollout. Keep it above the time for which the
# cluster caches DNS answers, so that clients always know of a live broker.
minReadySeconds: 35
# Past this many holders and waiters a broker refuses more. Raise the memory limit with it.
maxStreams: 25000
resources:
  requests:
    cpu: 250m
    memory: 256Mi
  limits:
    memory: 1Gi

# More flags for `lockbroker serve`, and more variables, such as OTEL_EXPORTER_OTLP_ENDPOINT.
extraArgs: []
extraEnv: []

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# For the Prometheus Operator. With authentication, give one of the two Secrets, for an identity
# that may monitor.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # A Secret with ca.crt, which vouches for the brokers. The default is tlsSecret.
  caSecret: ""
  # A Secret with token.
  tokenSecret: ""
  # A Secret with tls.crt and tls.key.
  certSecret: ""
