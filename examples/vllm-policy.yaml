# Guards the releases of vllm.yaml by vLLM's own metrics. It needs the chart values apis.rolloutPolicy
# and prometheus.url, and a Prometheus that scrapes the leaders' port 8000 at least every 30 s.
#
# With one group, the new one soaks beside the old one. The tests check that Prometheus takes these
# queries; they were not run against vLLM.
apiVersion: tidegate.dev/v1alpha1
kind: RolloutPolicy
metadata:
  name: vllm
spec:
  selector:
    matchLabels: { app: vllm }
  # rate() needs several samples in each.
  interval: 2m
  # Loading the weights shows no progress.
  startTimeout: 1h
  steps:
    - { replicas: 1, soak: 20m }
  checks:
    - name: errors
      # Until the first error there is no such series, so `or` makes that 0.
      query: |
        (sum(rate(http_requests_total{$canary,status="5xx"}[$interval])) or vector(0))
        / sum(rate(http_requests_total{$canary}[$interval]))
      max: 0.02
    - name: first-token-against-stable
      query: |
        histogram_quantile(0.9, sum by (le) (rate(vllm:time_to_first_token_seconds_bucket{$canary}[$interval])))
        / histogram_quantile(0.9, sum by (le) (rate(vllm:time_to_first_token_seconds_bucket{$stable}[$interval])))
      max: 1.5
    - name: queue
      query: avg_over_time(vllm:num_requests_waiting{$canary}[$interval])
      max: 50
