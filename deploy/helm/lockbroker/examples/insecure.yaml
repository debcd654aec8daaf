# Open to everyone who can reach it.
image:
  repository: registry.example.com/lockbroker
  tag: 0.1.0
zookeeper:
  servers: zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181
insecure: true
serviceMonitor:
  enabled: true
