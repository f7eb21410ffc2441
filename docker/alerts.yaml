# Scrape each replica's /metrics under the job name "semel", with a token of scope `metrics`.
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
      - alert: SemelUnsealFailed
        # A series appears with its first count, which increase() alone would miss.
        expr: >
          increase(semel_requests_total{status="500"}[10m]) > 0
          or (semel_requests_total{status="500"} unless semel_requests_total{status="500"} offset 10m)
        labels: {severity: critical}
        annotations:
          summary: Stored data would not open. Check that every replica has the whole keyring.
      - alert: SemelRefusingRequests
        expr: sum(rate(semel_requests_total{status="503"}[5m])) / sum(rate(semel_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of requests get a 503.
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
        expr: sum by (shape, surface) (increase(semel_guard_refusals_total[1h])) > 10
        labels: {severity: warning}
        annotations:
          summary: "A client sends {{ $labels.shape }} ids to {{ $labels.surface }}, and those records are not stored."
      - alert: SemelRotatingIdentities
        expr: sum(increase(semel_warnings_total{code="rotating_identity"}[1h])) > 10
        labels: {severity: warning}
        annotations:
          summary: A client seems to make a new id for each retry, which doubles records.
