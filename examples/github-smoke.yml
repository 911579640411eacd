# A smoke check after a deployment. Set the two repository variables.
name: smoke
on: [deployment_status, workflow_dispatch]
permissions:
  contents: read
jobs:
  smoke:
    runs-on: ubuntu-latest
    env:
      PROBE_RUNNER_GIT: ${{ vars.PROBE_RUNNER_GIT }}
      SERVICE_URL: ${{ vars.SERVICE_URL }}
    steps:
      - run: cargo install --locked --git "$PROBE_RUNNER_GIT"
      - name: Probe
        # A bare `ok` would also match "broken".
        run: >-
          probe-runner run --url "$SERVICE_URL/health" --expect '"status"\s*:\s*"ok"'
          --timeout 60s --retries 2 --fail-on failing --output junit=smoke.xml
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: smoke
          path: smoke.xml
