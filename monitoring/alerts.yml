# Prometheus alert rules for cgfence. docs/monitoring.md describes the metrics.
groups:
  - name: cgfence
    rules:
      - alert: CgfenceNotEnforcing
        expr: cgfence_enforcing == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A test denial failed on {{ $labels.instance }}. Run `cgfence doctor` there."

      # Laptops sleep, so one that is merely away is left alone for a working day.
      - alert: CgfenceUnreachable
        expr: up == 0 and on (job, instance) last_over_time(cgfence_build_info[1d])
        for: 8h
        labels: {severity: warning}
        annotations:
          summary: "cgfenced on {{ $labels.instance }} has not answered for 8 hours."

      - alert: CgfenceGatewayDown
        expr: avg_over_time(cgfence_gateway_up[5m]) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Sandboxes on {{ $labels.instance }} get no host names and no web traffic."

      - alert: CgfenceLogUnwritable
        expr: cgfence_log_writable == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The event log on {{ $labels.instance }} cannot be written. Is the disk full?"

      - alert: CgfenceLosingEvents
        expr: increase(cgfence_lost_events_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Denials on {{ $labels.instance }} came too fast to be recorded one by one."

      - alert: CgfenceManyDenials
        expr: rate(cgfence_verdicts_total{verdict="denied"}[5m]) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused more than 5 acts a second for 10 minutes."

      - alert: CgfenceSinkStalled
        expr: cgfence_sink_stalled_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "Sink {{ $labels.sink }} on {{ $labels.instance }} has delivered nothing for 15 minutes."

      - alert: CgfenceSinkMissedEvents
        expr: increase(cgfence_sink_missed_events_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Events of {{ $labels.instance }} will never reach sink {{ $labels.sink }}."

      - alert: CgfencePolicyBehind
        expr: cgfence_policy_serial < on (job) group_left max by (job) (cgfence_policy_serial)
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has an older signed policy than other machines."

      - alert: CgfencePolicyExpired
        expr: cgfence_policy_expired == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The signed policy of {{ $labels.instance }} has expired, and no newer one has reached it."
