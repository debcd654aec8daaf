apiVersion: v2
name: lockbroker
description: Distributed locks over gRPC, as a shared service in front of your ZooKeeper
type: application
version: 0.1.0
# For the sleep action in preStop.
kubeVersion: ">=1.30.0-0"
