# For `promtool test rules`. Broker a is in trouble, and broker b is not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one broker loses ZooKeeper, and then the other
    interval: 1m
    input_series:
      - series: 'lockbroker_ready{job="locks", instance="a"}'
        values: 1 0x20
      - series: 'lockbroker_ready{job="locks", instance="b"}'
        values: 1x9 0x10
    alert_rule_test:
      - alertname: LockbrokerNotReady
        eval_time: 2m
        exp_alerts: []
      - alertname: LockbrokerNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning}
            exp_annotations: {summary: "a cannot grant locks."}
      - alertname: LockbrokerNoneReady
        eval_time: 5m
        exp_alerts: []
      - alertname: LockbrokerNoneReady
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: locks, severity: critical}
            exp_annotations: {summary: "No broker of locks can grant locks."}

  - name: a broker dies, and so does a target that is no broker
    interval: 1m
    input_series:
      - series: 'lockbroker_build_info{job="locks", instance="a"}'
        values: 1 1 stale
      - series: 'up{job="locks", instance="a"}'
        values: 1 1 0x20
      - series: 'lockbroker_build_info{job="locks", instance="b"}'
        values: 1x20
      - series: 'up{job="locks", instance="b"}'
        values: 1x20
      - series: 'up{job="locks", instance="other"}'
        values: 0x20
    alert_rule_test:
      - alertname: LockbrokerDown
        eval_time: 3m
        exp_alerts: []
      - alertname: LockbrokerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning}
            exp_annotations: {summary: "a cannot be scraped."}

  - name: losses
    interval: 1m
    input_series:
      - series: 'lockbroker_losses_total{job="locks", instance="a", reason="session_lost"}'
        values: 0x4 1x20
      - series: 'lockbroker_losses_total{job="locks", instance="a", reason="no_zookeeper"}'
        values: 0x4 1x20
      - series: 'lockbroker_losses_total{job="locks", instance="a", reason="znode_deleted"}'
        values: 0x4 1x20
      - series: 'lockbroker_losses_total{job="locks", instance="a", reason="lease_expired"}'
        values: 0+1x20
      - series: 'lockbroker_losses_total{job="locks", instance="b", reason="lease_expired"}'
        values: 0x4 1x20
      - series: 'lockbroker_losses_total{job="locks", instance="b", reason="revoked"}'
        values: 0+9x20
      - series: 'lockbroker_losses_total{job="locks", instance="b", reason="broker_stopping"}'
        values: 0+9x20
    alert_rule_test:
      - alertname: LockbrokerLocksLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, reason: session_lost, severity: critical}
            exp_annotations: {summary: "Holders on a lost their locks: session_lost."}
          - exp_labels: {job: locks, instance: a, reason: no_zookeeper, severity: critical}
            exp_annotations: {summary: "Holders on a lost their locks: no_zookeeper."}
          - exp_labels: {job: locks, instance: a, reason: znode_deleted, severity: critical}
            exp_annotations: {summary: "Holders on a lost their locks: znode_deleted."}
      - alertname: LockbrokerLocksLost
        eval_time: 20m
        exp_alerts: []
      - alertname: LockbrokerLeasesExpiring
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning, reason: lease_expired}
            exp_annotations: {summary: "Holders on a are going silent."}

  - name: a session is lost; a restart resets the counter
    interval: 1m
    input_series:
      - series: 'lockbroker_zookeeper_sessions_lost_total{job="locks", instance="a"}'
        values: 0x4 1x10
      - series: 'lockbroker_zookeeper_sessions_lost_total{job="locks", instance="b"}'
        values: 3x4 0x10
    alert_rule_test:
      - alertname: LockbrokerSessionLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning}
            exp_annotations: {summary: "a lost a ZooKeeper session."}

  - name: proof runs low; a short session timeout is no trouble
    interval: 1m
    input_series:
      - series: 'lockbroker_zookeeper_proof_seconds{job="locks", instance="a"}'
        values: 19 13x3 3x10
      - series: 'lockbroker_ready{job="locks", instance="a"}'
        values: 1x15
      - series: 'lockbroker_zookeeper_proof_seconds{job="locks", instance="b"}'
        values: 3.9 2.3x15
      - series: 'lockbroker_ready{job="locks", instance="b"}'
        values: 1x15
    alert_rule_test:
      - alertname: LockbrokerProofLow
        eval_time: 4m
        exp_alerts: []
      - alertname: LockbrokerProofLow
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning}
            exp_annotations: {summary: "a can make only short promises."}

  - name: one write in ten is slow
    interval: 1m
    input_series:
      - series: 'lockbroker_zookeeper_request_seconds_bucket{job="locks", instance="a", kind="write", le="0.5"}'
        values: 0+90x20
      - series: 'lockbroker_zookeeper_request_seconds_bucket{job="locks", instance="a", kind="write", le="1"}'
        values: 0+100x20
      - series: 'lockbroker_zookeeper_request_seconds_bucket{job="locks", instance="a", kind="write", le="+Inf"}'
        values: 0+100x20
      - series: 'lockbroker_zookeeper_request_seconds_bucket{job="locks", instance="b", kind="write", le="0.5"}'
        values: 0+100x20
      - series: 'lockbroker_zookeeper_request_seconds_bucket{job="locks", instance="b", kind="write", le="1"}'
        values: 0+100x20
      - series: 'lockbroker_zookeeper_request_seconds_bucket{job="locks", instance="b", kind="write", le="+Inf"}'
        values: 0+100x20
    alert_rule_test:
      - alertname: LockbrokerZooKeeperSlow
        eval_time: 5m
        exp_alerts: []
      - alertname: LockbrokerZooKeeperSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning, kind: write}
            exp_annotations: {summary: "ZooKeeper is slow to confirm the writes of a."}

  - name: limits
    interval: 1m
    input_series:
      - series: 'lockbroker_streams{job="locks", instance="a"}'
        values: 90x10
      - series: 'lockbroker_streams{job="locks", instance="b"}'
        values: 70x10
      - series: 'lockbroker_streams_limit{job="locks", instance="a"}'
        values: 100x10
      - series: 'lockbroker_streams_limit{job="locks", instance="b"}'
        values: 100x10
      - series: 'lockbroker_zookeeper_sessions{job="locks", instance="a", state="up"}'
        values: 7x10
      - series: 'lockbroker_zookeeper_sessions{job="locks", instance="a", state="down"}'
        values: 2x10
      - series: 'lockbroker_zookeeper_sessions{job="locks", instance="b", state="up"}'
        values: 5x10
      - series: 'lockbroker_zookeeper_sessions_limit{job="locks", instance="a"}'
        values: 10x10
      - series: 'lockbroker_zookeeper_sessions_limit{job="locks", instance="b"}'
        values: 10x10
      - series: 'lockbroker_waits_total{job="locks", instance="a", outcome="limit_exceeded"}'
        values: 0+1x10
      - series: 'lockbroker_waits_total{job="locks", instance="b", outcome="limit_exceeded"}'
        values: 0x4 50x6
    alert_rule_test:
      - alertname: LockbrokerNearStreamLimit
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning}
            exp_annotations: {summary: "a is at 90% of --max-streams."}
      - alertname: LockbrokerNearSessionLimit
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning}
            exp_annotations: {summary: "a is at 90% of --max-sessions."}
      - alertname: LockbrokerRefusingRequests
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning, outcome: limit_exceeded}
            exp_annotations: {summary: "a keeps refusing requests that exceed a limit."}

  - name: overload
    interval: 1m
    input_series:
      - series: 'lockbroker_shed_total{job="locks", instance="a", class="query"}'
        values: 0+100x10
      - series: 'lockbroker_shed_total{job="locks", instance="b", class="request"}'
        values: 0x4 5000x6
      - series: 'lockbroker_loop_longest_task_seconds{job="locks", instance="a"}'
        values: 0.2x10
      - series: 'lockbroker_loop_longest_task_seconds{job="locks", instance="b"}'
        values: 0x4 2x6
    alert_rule_test:
      - alertname: LockbrokerShedding
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning, class: query}
            exp_annotations: {summary: "a is overloaded, and keeps turning work of the class query away."}
      - alertname: LockbrokerLoopStalled
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: locks, instance: b, severity: warning}
            exp_annotations: {summary: "One task held up all of b for 2s."}

  - name: stuck locks
    interval: 1m
    input_series:
      - series: 'lockbroker_oldest_wait_seconds{job="locks", instance="a"}'
        values: 0+60x10
      - series: 'lockbroker_oldest_wait_seconds{job="locks", instance="b"}'
        values: 30x10
      - series: 'lockbroker_oldest_hold_seconds{job="locks", instance="a"}'
        values: 3600x10
      - series: 'lockbroker_oldest_hold_seconds{job="locks", instance="b"}'
        values: 25200x10
      - series: 'lockbroker_deadlocks_total{job="locks", instance="a", outcome="broken"}'
        values: 0x4 1x6
      - series: 'lockbroker_deadlocks_total{job="locks", instance="b", outcome="broken"}'
        values: 3x10
    alert_rule_test:
      - alertname: LockbrokerLongWait
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning}
            exp_annotations: {summary: "A request on a has waited for 7m 0s."}
      - alertname: LockbrokerLongHold
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: locks, instance: b, severity: warning}
            exp_annotations: {summary: "A lock on b has been held for 7h 0m 0s."}
      - alertname: LockbrokerDeadlock
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: locks, instance: a, severity: warning, outcome: broken}
            exp_annotations: {summary: "a has broken a deadlock."}
