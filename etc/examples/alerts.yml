# Prometheus alert rules for hbcron. Set `listen` in hbcron.conf, scrape it with
# `job_name: hbcron`, and name this file under `rule_files`.
groups:
  - name: hbcron
    rules:
      - alert: HbcronDown
        expr: up{job="hbcron"} == 0 or absent(up{job="hbcron"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "hbcron does not answer on {{ $labels.instance }}"

      - alert: HbcronJobFailed
        expr: hbcron_job_last_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} did not succeed on {{ $labels.instance }}"
          description: "'hbcron status {{ $labels.job_name }}' says why."

      # For frequent jobs, whose failures a success may hide between two scrapes.
      - alert: HbcronJobFailsOften
        expr: sum without (result) (increase(hbcron_job_runs_total{result!="success"}[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} keeps failing on {{ $labels.instance }}"

      # Copy this for each job that matters. It also catches one that is paused.
      - alert: HbcronBackupIsOld
        expr: time() - hbcron_job_last_success_timestamp_seconds{job_name="backup"} > 26 * 3600
        labels: {severity: critical}
        annotations:
          summary: "No backup has succeeded for a day on {{ $labels.instance }}"

      - alert: HbcronConfigurationErrors
        expr: hbcron_config_errors > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "hbcron's files have errors on {{ $labels.instance }}"

      - alert: HbcronUnwell
        expr: hbcron_ledger_writable == 0 or hbcron_clock_wrong == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The ledger is unwritable, or the clock is wrong, on {{ $labels.instance }}"

      - alert: HbcronPingsAreStuck
        expr: hbcron_outbox_oldest_age_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: "Pings from {{ $labels.instance }} do not reach their monitor"

      - alert: HbcronStartsAreLate
        expr: histogram_quantile(0.9, rate(hbcron_start_lateness_seconds_bucket[30m])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Jobs start late on {{ $labels.instance }}"
