# Scrape each replica's /metrics under the job name "semel", with a token of scope `metrics`.
#
# increase() misses whatever a series had counted when it was first scraped. So a rule that one burst
# must set off takes the whole value of a series that is new, and the increase of any other.
groups:
  - name: semel
    rules:
      - alert: SemelDown
        expr: sum(up{job="semel"}) == 0 or absent(up{job="semel"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Semel answers.
      - alert: SemelDatabaseDown
        expr: semel_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot reach PostgreSQL, and refuses every write.
      - alert: SemelDatabaseRolledBack
        expr: semel_database_rolled_back == 1
        labels: {severity: critical}
        annotations:
          summary: The database has gone back in time, and Semel refuses all calls. See docs/restore.md.
      - alert: SemelRecoveredUnattended
        expr: >
          (
            (max_over_time(semel_unattended_recoveries_total[1h])
              unless last_over_time(semel_unattended_recoveries_total[1h] offset 1h))
            or increase(semel_unattended_recoveries_total[1h])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Semel went on after a rollback. Revoke and erase again, as docs/restore.md says.
      - alert: SemelClockSkew
        expr: abs(semel_clock_skew_seconds) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The clocks of the database and a replica differ, so no lease ends and nothing expires.
      - alert: SemelUnsealFailed
        expr: >
          (
            (max_over_time(semel_requests_total{status="500"}[10m])
              unless last_over_time(semel_requests_total{status="500"}[10m] offset 10m))
            or increase(semel_requests_total{status="500"}[10m])
            or (max_over_time(semel_method_errors_total{type="unseal_failed"}[10m])
              unless last_over_time(semel_method_errors_total{type="unseal_failed"}[10m] offset 10m))
            or increase(semel_method_errors_total{type="unseal_failed"}[10m])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Stored data would not open. Check that every replica has the whole keyring.
      - alert: SemelOutcomeUnknown
        # Every replica reports the whole database, so take the greatest and never the sum. The age
        # does the waiting, and the window bridges a missed scrape.
        expr: >
          max(last_over_time(semel_claims_unfinished{state="outcome_unknown"}[5m])) > 0
          and max(last_over_time(semel_claims_oldest_unknown_seconds[5m])) > 300
        labels: {severity: critical}
        annotations:
          summary: "Claims with an unknown outcome: {{ $value }}. Their work waits until someone resolves them."
          runbook: docs/runbook.md
      - alert: SemelClaimRunsLong
        expr: max(last_over_time(semel_claims_oldest_running_seconds[5m])) > 3600
        labels: {severity: warning}
        annotations:
          summary: A holder has renewed its claim for over an hour. If its work hangs, every retry waits.
          runbook: docs/runbook.md
      - alert: SemelSecondAttempts
        expr: >
          sum(
            (max_over_time(semel_second_attempts_total[1h])
              unless last_over_time(semel_second_attempts_total[10m] offset 1h))
            or increase(semel_second_attempts_total[1h])
          ) > 10
        labels: {severity: warning}
        annotations:
          summary: Many keys are granted again after a lapse or a failure. Each one's history says why.
          runbook: docs/runbook.md
      - alert: SemelRefusingRequests
        expr: sum(rate(semel_requests_total{status="503"}[5m])) / sum(rate(semel_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of requests get a 503.
      - alert: SemelRefusingCalls
        # JMAP and MCP say "unavailable" inside a 200.
        expr: >
          sum by (route) (rate(semel_method_errors_total{type=~"serverUnavailable|unavailable"}[5m]))
          / sum by (route) (rate(semel_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than one call in 100 requests to {{ $labels.route }} finds the service unavailable."
      - alert: SemelLogLinesDropped
        expr: >
          (
            (max_over_time(semel_log_lines_dropped_total[10m])
              unless last_over_time(semel_log_lines_dropped_total[10m] offset 10m))
            or increase(semel_log_lines_dropped_total[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: A replica drops log lines, because its stdout is not read fast enough.
      - alert: SemelQueueFilling
        expr: semel_queue_depth > 2000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests arrive faster than the database takes them.
      - alert: SemelSweepsBehind
        expr: min_over_time(semel_sweep_backlog[1h]) >= 100000 and on () sum(increase(semel_swept_total[1h]) or vector(0)) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Expired entries pile up and nothing sweeps them. Check the job that calls /gc.
      - alert: SemelUnstableIds
        expr: >
          sum by (shape, surface) (
            (max_over_time(semel_guard_refusals_total[1h])
              unless last_over_time(semel_guard_refusals_total[10m] offset 1h))
            or increase(semel_guard_refusals_total[1h])
          ) > 10
        labels: {severity: warning}
        annotations:
          summary: "A client sends {{ $labels.shape }} ids to {{ $labels.surface }}, and those records are not stored."
      - alert: SemelRotatingIdentities
        expr: >
          sum(
            (max_over_time(semel_warnings_total{code="rotating_identity"}[1h])
              unless last_over_time(semel_warnings_total{code="rotating_identity"}[10m] offset 1h))
            or increase(semel_warnings_total{code="rotating_identity"}[1h])
          ) > 10
        labels: {severity: warning}
        annotations:
          summary: A client seems to make a new id for each retry, which doubles records.
