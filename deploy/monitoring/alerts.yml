# Prometheus alert rules for lockbroker. They work under any job name.
# docs/monitoring.md says what each one means, and what to do.
groups:
  - name: lockbroker
    rules:
      - alert: LockbrokerNoneReady
        expr: max by (job, namespace) (lockbroker_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No broker of {{ $labels.job }} can grant locks."

      - alert: LockbrokerNotReady
        expr: lockbroker_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot grant locks."

      - alert: LockbrokerDown
        expr: up == 0 and on (job, instance) last_over_time(lockbroker_build_info[1d])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: LockbrokerLocksLost
        expr: increase(lockbroker_losses_total{reason=~"session_lost|no_zookeeper|znode_deleted"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Holders on {{ $labels.instance }} lost their locks: {{ $labels.reason }}."

      - alert: LockbrokerLeasesExpiring
        expr: increase(lockbroker_losses_total{reason="lease_expired"}[10m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "Holders on {{ $labels.instance }} are going silent."

      - alert: LockbrokerSessionLost
        expr: increase(lockbroker_zookeeper_sessions_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lost a ZooKeeper session."

      # The recent peak stands for the session timeout, which differs between deployments.
      - alert: LockbrokerProofLow
        expr: lockbroker_zookeeper_proof_seconds < max_over_time(lockbroker_zookeeper_proof_seconds[1h]) / 3 and lockbroker_ready == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} can make only short promises."

      - alert: LockbrokerZooKeeperSlow
        expr: histogram_quantile(0.99, rate(lockbroker_zookeeper_request_seconds_bucket{kind="write"}[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "ZooKeeper is slow to confirm the writes of {{ $labels.instance }}."

      - alert: LockbrokerNearStreamLimit
        expr: lockbroker_streams / lockbroker_streams_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at {{ $value | humanizePercentage }} of --max-streams."

      - alert: LockbrokerNearSessionLimit
        expr: sum without (state) (lockbroker_zookeeper_sessions) / lockbroker_zookeeper_sessions_limit > 0.6
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at {{ $value | humanizePercentage }} of --max-sessions."

      - alert: LockbrokerRefusingRequests
        expr: rate(lockbroker_waits_total{outcome="limit_exceeded"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing requests that exceed a limit."

      - alert: LockbrokerShedding
        expr: rate(lockbroker_shed_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is overloaded, and keeps turning work of the class {{ $labels.class }} away."

      - alert: LockbrokerLoopStalled
        expr: lockbroker_loop_longest_task_seconds > 1
        labels: {severity: warning}
        annotations:
          summary: "One task held up all of {{ $labels.instance }} for {{ $value | humanizeDuration }}."

      - alert: LockbrokerLongWait
        expr: lockbroker_oldest_wait_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "A request on {{ $labels.instance }} has waited for {{ $value | humanizeDuration }}."

      - alert: LockbrokerLongHold
        expr: lockbroker_oldest_hold_seconds > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "A lock on {{ $labels.instance }} has been held for {{ $value | humanizeDuration }}."

      - alert: LockbrokerDeadlock
        expr: increase(lockbroker_deadlocks_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.outcome }} a deadlock."
