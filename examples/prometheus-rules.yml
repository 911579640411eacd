groups:
  - name: probe-runner
    rules:
      - alert: ProbeFailing
        expr: probe_runner_status == 2
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.probe }} is failing"
      - alert: ProbeCannotTell
        expr: probe_runner_status == 3
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.probe }} has had no verdict for two hours"
      - alert: BreakerOpen
        expr: probe_runner_breaker_open == 1
        labels: { severity: warning }
        annotations:
          summary: "The breaker of {{ $labels.breaker }} is turning work away"
      # The second half still fires when the export itself has stopped. Set it above your longest interval.
      - alert: ProbeSilent
        expr: probe_runner_overdue == 1 or time() - probe_runner_last_run_timestamp_seconds > 26 * 3600
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.probe }} has stopped running"
      - alert: ProbeMetricsMissing
        expr: absent(probe_runner_status)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: No probe is reporting
      - alert: ProbeCertificateExpiring
        expr: probe_runner_certificate_left_seconds < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.probe }} has under two weeks left"
