# TLS, bearer tokens, rules, HTTP and monitoring.
image:
  repository: registry.example.com/lockbroker
  tag: 0.1.0
zookeeper:
  servers: zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181
tlsSecret: lockbroker-tls
tokensSecret: lockbroker-tokens
rules:
  - {identity: billing, allow: [acquire, read], prefix: billing/}
  - {identity: prometheus, allow: [monitor]}
http:
  enabled: true
serviceMonitor:
  enabled: true
  tokenSecret: prometheus-token
