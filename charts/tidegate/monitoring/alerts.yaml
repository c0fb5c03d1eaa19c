groups:
  - name: tidegate
    rules:
      - alert: TidegateRolloutStalled
        expr: |
          time() - max by (kind, namespace, name) (tidegate_workload_rollout_start_timestamp_seconds) > 30 * 60
          and max by (kind, namespace, name) (changes(tidegate_workload_updated_units[30m])) == 0
          unless max by (kind, namespace, name) (max_over_time(tidegate_workload_verdict{verdict="Held"}[30m])) == 1
          unless max by (kind, namespace, name) (max_over_time(tidegate_workload_reason{reason=~"Soaking|RolledBack|ReleaseFailed"}[30m])) == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has not got further for 30 minutes"
          description: "`kubectl get {{ $labels.kind }} {{ $labels.name }} -n {{ $labels.namespace }} -o wide` says what it waits for."
      - alert: TidegateBelowFloor
        expr: |
          max by (kind, namespace, name) (tidegate_workload_serving_units)
          < max by (kind, namespace, name) (tidegate_workload_floor_units)
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is below its floor, with {{ $value }} serving"
          description: "tidegate takes nothing down below the floor, so replicas have failed or cannot start."
      - alert: TidegateBlocked
        expr: |
          max by (kind, namespace, name, reason) (tidegate_workload_reason{verdict="Blocked", reason!~"RolledBack|ReleaseFailed"})
          unless on (kind, namespace, name) tidegate_workload_parent
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is Blocked: {{ $labels.reason }}"
          description: "`kubectl tidegate status -n {{ $labels.namespace }}` says what to change."
      - alert: TidegateReleaseRejected
        expr: max by (kind, namespace, name, phase) (tidegate_workload_release_phase{phase=~"RolledBack|Failed"})
        labels:
          severity: warning
        annotations:
          summary: "The release of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} was rejected: {{ $labels.phase }}"
          description: "`kubectl tidegate status -n {{ $labels.namespace }}` says which check failed."
      - alert: TidegateCanaryForgotten
        expr: |
          max by (kind, namespace, name) (tidegate_workload_kept_units) > 0
          unless on (kind, namespace, name) tidegate_workload_parent
        for: 24h
        labels:
          severity: info
        annotations:
          summary: "A partition has kept {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} on an older revision for a day"
          description: "End the canary with `kubectl tidegate promote` or `abort`."
      - alert: TidegateNoLeader
        expr: absent(tidegate_leader == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of tidegate runs the controller
          description: Pods keep running, but none is replaced, scaled or rolled.
