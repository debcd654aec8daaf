# Three ZooKeeper servers and two brokers, for trying failures out on one machine.
# The brokers are --insecure, so their ports are published on loopback only.
name: lockbroker

x-ensemble: &ensemble
  ZOO_SERVERS: >-
    server.1=zookeeper-1:2888:3888;2181
    server.2=zookeeper-2:2888:3888;2181
    server.3=zookeeper-3:2888:3888;2181
  # The default is never, and then ZooKeeper's log fills the disk.
  ZOO_AUTOPURGE_PURGEINTERVAL: "1"
  ZOO_ADMINSERVER_ENABLED: "false"

x-zookeeper: &zookeeper
  image: zookeeper:3.9
  restart: unless-stopped

x-broker: &broker
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  command:
    - serve
    - --zookeeper=zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181
    - --listen=:5625
    - --admin-listen=:5626
    - --insecure
  healthcheck:
    test: [CMD, /usr/local/bin/lockbroker, health, --addr=127.0.0.1:5625, --timeout=2s]
    interval: 5s
    timeout: 3s
    start_period: 60s
  # A broker waits for ZooKeeper by itself.
  depends_on: [zookeeper-1, zookeeper-2, zookeeper-3]
  restart: unless-stopped
  stop_grace_period: 10s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  zookeeper-1:
    <<: *zookeeper
    environment: { <<: *ensemble, ZOO_MY_ID: "1" }
    volumes: ["data-1:/data", "log-1:/datalog"]
  zookeeper-2:
    <<: *zookeeper
    environment: { <<: *ensemble, ZOO_MY_ID: "2" }
    volumes: ["data-2:/data", "log-2:/datalog"]
  zookeeper-3:
    <<: *zookeeper
    environment: { <<: *ensemble, ZOO_MY_ID: "3" }
    volumes: ["data-3:/data", "log-3:/datalog"]
  broker-1:
    <<: *broker
    ports: ["127.0.0.1:5625:5625", "127.0.0.1:5626:5626"]
  broker-2:
    <<: *broker
    ports: ["127.0.0.1:5635:5625", "127.0.0.1:5636:5626"]

# Removing these starts the fencing tokens again from the bottom.
volumes:
  data-1:
  data-2:
  data-3:
  log-1:
  log-2:
  log-3:
