# Probes from inside a cluster, pushed to a Pushgateway. The image is yours to build: it needs probe-runner and curl.
apiVersion: v1
kind: ConfigMap
metadata:
  name: probe-runner
data:
  config.toml: |
    [probes.api]
    kind = "http"
    url = "http://my-service.default.svc:8080/health"
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: probe-runner
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 240
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: probe-runner
              image: probe-runner:0.1.0
              command: [sh, -c]
              args:
                # A pod keeps no history, so Prometheus does the remembering and the alerting.
                - |
                  metrics=$(probe-runner run --all --no-record --fail-on never --format prometheus) &&
                    printf '%s\n' "$metrics" |
                    curl -fsS --max-time 20 -X PUT --data-binary @- "$PUSHGATEWAY/metrics/job/probe-runner"
              env:
                - { name: PROBE_RUNNER_CONFIG, value: /etc/probe-runner/config.toml }
                - { name: PUSHGATEWAY, value: "http://pushgateway.monitoring.svc:9091" }
              volumeMounts:
                - { name: config, mountPath: /etc/probe-runner }
          volumes:
            - name: config
              configMap: { name: probe-runner }
