# Example Prometheus rules; docs/http.md lists the metrics. Every process reports
# every job, so each rule takes one value for a job with max or min, never sum.
groups:
  - name: jetcount
    rules:
      - alert: JetcountNotScraped
        expr: absent(jetcount_nats_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No jetcount process is being scraped, so none of the other rules can fire.

      - alert: JetcountCannotReachNATS
        expr: jetcount_nats_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach JetStream; check the NATS servers."

      - alert: JetcountJobUnreadable
        expr: max by (job_name) (jetcount_status_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The streams of job {{ $labels.job_name }} do not answer; check that most NATS nodes are up."

      - alert: JetcountQueriesFail
        expr: max by (job_name) (jetcount_query_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_name }} does not answer queries; `jetcount status` names the partitions."

      - alert: JetcountJobHeldUp
        expr: max by (job_name, kind) (jetcount_problems) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_name }} has a problem of kind {{ $labels.kind }}; `jetcount status` gives the way out."

      - alert: JetcountLinesDropped
        expr: max by (job_name) (increase(jetcount_dropped_lines_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} lost lines before they were stored; publish with a reply subject, or count from a stream."

      - alert: JetcountFallingBehind
        expr: max by (job_name) (jetcount_lag_messages > 1000 and deriv(jetcount_lag_messages[10m]) > 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of job {{ $labels.job_name }} keeps growing; add lanes and mappers."

      - alert: JetcountLaneNearlyFull
        expr: max by (job_name, lane) (jetcount_lane_bytes / jetcount_lane_limit_bytes) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Lane {{ $labels.lane }} of job {{ $labels.job_name }} is {{ $value | humanizePercentage }} full; raise it with `jetcount job set --lane-size`."

      - alert: JetcountMemoryNearLimit
        expr: max by (job_name, host) (jetcount_reducer_memory_bytes / jetcount_reducer_memory_limit_bytes) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} uses {{ $value | humanizePercentage }} of its memory on {{ $labels.host }}; add reducers, or raise it with `jetcount job set --memory-limit`."

      # Checkpoints follow the ledger's growth, so an old one alone is no fault.
      - alert: JetcountCheckpointsStopped
        expr: |
          max by (job_name) (jetcount_checkpoint_age_seconds) > 3600
          and max by (job_name) (delta(jetcount_ledger_bytes[1h])) > 4e9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The ledger of job {{ $labels.job_name }} grows without checkpoints; read the reducers' logs."

      - alert: JetcountQueriesSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(jetcount_query_duration_seconds_bucket{endpoint="get"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One get in a hundred takes over {{ $value | humanizeDuration }}; check the load on the reducers and on NATS."

      # Needs --metric-word panic.
      - alert: JetcountSawPanic
        expr: max by (job_name, word) (increase(jetcount_word_occurrences_total{word="panic"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} counted the word {{ $labels.word }}; `jetcount history {{ $labels.word }}` shows when."
