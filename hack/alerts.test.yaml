# Unit tests of the chart's alert rules, for `promtool test rules`.
rule_files:
  - ../charts/tidegate/monitoring/alerts.yaml
evaluation_interval: 1m

tests:
  - name: a rollout is stalled only if it neither advances nor is held
    interval: 1m
    input_series:
      - series: tidegate_workload_rollout_start_timestamp_seconds{kind="cloneset", namespace="a", name="stuck"}
        values: 0x90
      - series: tidegate_workload_updated_units{kind="cloneset", namespace="a", name="stuck"}
        values: 0x4 1x85
      - series: tidegate_workload_rollout_start_timestamp_seconds{kind="cloneset", namespace="a", name="slow"}
        values: 0x90
      - series: tidegate_workload_updated_units{kind="cloneset", namespace="a", name="slow"}
        values: 0x24 1x24 2x24 3x15
      - series: tidegate_workload_rollout_start_timestamp_seconds{kind="cloneset", namespace="a", name="held"}
        values: 0x90
      - series: tidegate_workload_updated_units{kind="cloneset", namespace="a", name="held"}
        values: 1x90
      - series: tidegate_workload_verdict{kind="cloneset", namespace="a", name="held", verdict="Held"}
        values: 1x50 0x39
      - series: tidegate_workload_updated_units{kind="cloneset", namespace="a", name="at-rest"}
        values: 4x90
    alert_rule_test:
      - { eval_time: 33m, alertname: TidegateRolloutStalled, exp_alerts: [] }
      # The held one was let go just before, and gets its 30 minutes anew.
      - eval_time: 55m
        alertname: TidegateRolloutStalled
        exp_alerts:
          - exp_labels: { severity: warning, kind: cloneset, namespace: a, name: stuck }
            exp_annotations:
              summary: cloneset a/stuck has not got further for 30 minutes
              description: "`kubectl get cloneset stuck -n a -o wide` says what it waits for."

  - name: only a lasting fall below the floor alerts, through a change of leader too
    interval: 1m
    input_series:
      - series: tidegate_workload_serving_units{kind="cloneset", namespace="a", name="down", pod="first"}
        values: 2x9 stale
      - series: tidegate_workload_floor_units{kind="cloneset", namespace="a", name="down", pod="first"}
        values: 3x9 stale
      - series: tidegate_workload_serving_units{kind="cloneset", namespace="a", name="down", pod="second"}
        values: _x10 2x20
      - series: tidegate_workload_floor_units{kind="cloneset", namespace="a", name="down", pod="second"}
        values: _x10 3x20
      - series: tidegate_workload_serving_units{kind="cloneset", namespace="a", name="dipped"}
        values: 2x9 3x20
      - series: tidegate_workload_floor_units{kind="cloneset", namespace="a", name="dipped"}
        values: 3x30
    alert_rule_test:
      - { eval_time: 14m, alertname: TidegateBelowFloor, exp_alerts: [] }
      - eval_time: 16m
        alertname: TidegateBelowFloor
        exp_alerts:
          - exp_labels: { severity: critical, kind: cloneset, namespace: a, name: down }
            exp_annotations:
              summary: cloneset a/down is below its floor, with 2 serving
              description: tidegate takes nothing down below the floor, so replicas have failed or cannot start.

  - name: there is no leader when every replica follows, and when none is up
    interval: 1m
    input_series:
      - { series: 'tidegate_leader{pod="first"}', values: 1x9 0x9 stale }
      - { series: 'tidegate_leader{pod="second"}', values: 0x19 stale }
    alert_rule_test:
      - { eval_time: 14m, alertname: TidegateNoLeader, exp_alerts: [] }
      - eval_time: 16m
        alertname: TidegateNoLeader
        exp_alerts: &no-leader
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No replica of tidegate runs the controller
              description: Pods keep running, but none is replaced, scaled or rolled.
      - { eval_time: 30m, alertname: TidegateNoLeader, exp_alerts: *no-leader }

  - name: a parent that is Blocked alerts once, and a canary only after a day
    interval: 1m
    input_series:
      - series: tidegate_workload_reason{kind="uniteddeployment", namespace="a", name="shop", verdict="Blocked", reason="NoRoom"}
        values: 1x10
      - series: tidegate_workload_reason{kind="cloneset", namespace="a", name="shop-a", verdict="Blocked", reason="NoRoom"}
        values: 1x10
      - series: tidegate_workload_parent{kind="cloneset", namespace="a", name="shop-a", parent="shop"}
        values: 1x10
      - series: tidegate_workload_kept_units{kind="cloneset", namespace="a", name="forgotten"}
        values: 4x1500
      - series: tidegate_workload_kept_units{kind="cloneset", namespace="a", name="promoted"}
        values: 4x1400 0x99
    alert_rule_test:
      - { eval_time: 4m, alertname: TidegateBlocked, exp_alerts: [] }
      - eval_time: 6m
        alertname: TidegateBlocked
        exp_alerts:
          - exp_labels: { severity: warning, kind: uniteddeployment, namespace: a, name: shop, reason: NoRoom }
            exp_annotations:
              summary: "uniteddeployment a/shop is Blocked: NoRoom"
              description: "`kubectl tidegate status -n a` says what to change."
      - { eval_time: 23h, alertname: TidegateCanaryForgotten, exp_alerts: [] }
      - eval_time: 24h5m
        alertname: TidegateCanaryForgotten
        exp_alerts:
          - exp_labels: { severity: info, kind: cloneset, namespace: a, name: forgotten }
            exp_annotations:
              summary: A partition has kept cloneset a/forgotten on an older revision for a day
              description: "End the canary with `kubectl tidegate promote` or `abort`."

  - name: a soak is no stall, and a rejected release has one alert, at once
    interval: 1m
    input_series:
      - series: tidegate_workload_rollout_start_timestamp_seconds{kind="cloneset", namespace="a", name="web"}
        values: 0x90
      - series: tidegate_workload_updated_units{kind="cloneset", namespace="a", name="web"}
        values: 1x90
      - series: tidegate_workload_reason{kind="cloneset", namespace="a", name="web", verdict="Waiting", reason="Soaking"}
        values: 1x44 stale
      - series: tidegate_workload_release_phase{kind="cloneset", namespace="a", name="web", phase="Soaking"}
        values: 1x44 stale
      - series: tidegate_workload_reason{kind="cloneset", namespace="a", name="web", verdict="Blocked", reason="RolledBack"}
        values: _x45 1x45
      - series: tidegate_workload_release_phase{kind="cloneset", namespace="a", name="web", phase="RolledBack"}
        values: _x45 1x45
    alert_rule_test:
      - { eval_time: 40m, alertname: TidegateRolloutStalled, exp_alerts: [] }
      - { eval_time: 40m, alertname: TidegateReleaseRejected, exp_alerts: [] }
      - { eval_time: 85m, alertname: TidegateRolloutStalled, exp_alerts: [] }
      - { eval_time: 85m, alertname: TidegateBlocked, exp_alerts: [] }
      - eval_time: 46m
        alertname: TidegateReleaseRejected
        exp_alerts:
          - exp_labels: { severity: warning, kind: cloneset, namespace: a, name: web, phase: RolledBack }
            exp_annotations:
              summary: "The release of cloneset a/web was rejected: RolledBack"
              description: "`kubectl tidegate status -n a` says which check failed."
