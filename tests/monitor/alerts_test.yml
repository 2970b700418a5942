# For `promtool test rules`. In each test the machine `bad` must raise the alert, and `good` none.
rule_files: [../../monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'cgfence_enforcing{instance="bad"}', values: 0x10}
      - {series: 'cgfence_enforcing{instance="good"}', values: 1x10}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="CgfenceNotEnforcing",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgfence_gateway_up{instance="bad"}', values: 0x20}
      - {series: 'cgfence_gateway_up{instance="good"}', values: 1 1 1 0 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="CgfenceGatewayDown",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgfence_log_writable{instance="bad"}', values: 0x10}
      - {series: 'cgfence_log_writable{instance="good"}', values: 1x8 0 0}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="CgfenceLogUnwritable",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgfence_lost_events_total{instance="bad"}', values: 0x5 9x5}
      - {series: 'cgfence_lost_events_total{instance="good"}', values: 9x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="CgfenceLosingEvents",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgfence_verdicts_total{instance="bad",verdict="denied"}', values: 0+600x20}
      - {series: 'cgfence_verdicts_total{instance="good",verdict="denied"}', values: 0+60x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="CgfenceManyDenials",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgfence_sink_stalled_seconds{instance="bad"}', values: 0+60x20}
      - {series: 'cgfence_sink_stalled_seconds{instance="good"}', values: 30x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="CgfenceSinkStalled",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgfence_sink_missed_events_total{instance="bad"}', values: 0x5 1x5}
      - {series: 'cgfence_sink_missed_events_total{instance="good"}', values: 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="CgfenceSinkMissedEvents",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgfence_policy_serial{instance="bad"}', values: 6x130}
      - {series: 'cgfence_policy_serial{instance="good"}', values: 7x130}
    promql_expr_test:
      - expr: *firing
        eval_time: 130m
        exp_samples: [{labels: '{alertname="CgfencePolicyBehind",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'up{instance="bad"}', values: 1 0x500}
      - {series: 'cgfence_build_info{instance="bad"}', values: 1 stale}
      - {series: 'up{instance="good"}', values: 1x300 0x200}
      - {series: 'cgfence_build_info{instance="good"}', values: 1x300 stale}
      - {series: 'up{instance="not cgfence"}', values: 0x500}
    promql_expr_test:
      - expr: *firing
        eval_time: 490m
        exp_samples: [{labels: '{alertname="CgfenceUnreachable",instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgfence_policy_expired{instance="bad"}', values: 1x70}
      - {series: 'cgfence_policy_expired{instance="good"}', values: 1x20 0x50}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples: [{labels: '{alertname="CgfencePolicyExpired",instance="bad"}', value: 1}]
