# Mutual TLS, and digest authentication towards ZooKeeper.
image:
  repository: registry.example.com/lockbroker
  tag: 0.1.0
zookeeper:
  servers: zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181
  digestSecret: zookeeper-digest
tlsSecret: lockbroker-tls
clientCASecret: client-ca
serviceMonitor:
  enabled: true
  certSecret: prometheus-tls
