# Prometheus alert rules for `amqtop watch --listen`, or `amqtop status --prometheus`; see
# monitoring.md. The thresholds and the mutes are amqtop's own, from its config file.
groups:
  - name: amqtop
    rules:
      - alert: ActiveMQBothActive
        expr: amqtop_verdict{verdict="split-brain"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Both brokers of {{ $labels.pair }} hold a store. Run amqtop contain."

      - alert: ActiveMQStoreContested
        expr: amqtop_store_contested == 1 unless on (pair) amqtop_verdict{verdict="split-brain"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Do not restart {{ $labels.pair }}: two brokers wrote to its store. Run amqtop repair."

      # The `for` outlasts a normal failover.
      - alert: ActiveMQNoActiveBroker
        expr: amqtop_finding{id="no-active", severity="critical"}
        for: 1m
        annotations:
          summary: "No broker of {{ $labels.pair }} is active. Run amqtop review."

      # If the checks have run, and the verdict's finding is not counted, then it is muted.
      - alert: ActiveMQNotHealthy
        expr: >
          amqtop_verdict{verdict=~"healthy|single"} == 0 unless on (pair) (
            amqtop_verdict{verdict=~"no-standby|no-active|recovering"} == 1
            and on (pair) amqtop_blind_checks
            unless on (pair) amqtop_findings{id=~"no-standby|no-active"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pair }} lacks an active broker or a standby, or cannot be seen."

      # These two cover every finding that the rules above do not, and keep its severity.
      - alert: ActiveMQCriticalFinding
        expr: amqtop_finding{severity="critical", id!~"split-brain|no-active"}
        for: 30s
        annotations:
          summary: "{{ $labels.pair }} has {{ $labels.id }} for {{ $labels.subject }}. Run amqtop review."

      - alert: ActiveMQWarningFinding
        expr: amqtop_finding{severity="warning", id!~"no-standby|no-active"}
        for: 5m
        annotations:
          summary: "{{ $labels.pair }} has {{ $labels.id }} for {{ $labels.subject }}. Run amqtop review."

      # A check that cannot run raises no finding.
      - alert: AmqtopBlind
        expr: >
          amqtop_blind_checks > 0 unless on (pair) amqtop_verdict{verdict=~"healthy|single"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} checks of {{ $labels.pair }} cannot run. Run amqtop doctor."

      # Findings that are overdue are not served, and their alerts would end without a word.
      - alert: AmqtopNotChecking
        expr: amqtop_look_timestamp_seconds unless on (pair) amqtop_blind_checks
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "amqtop runs no checks of {{ $labels.pair }}. See whether its state directory hangs."

      - alert: AmqtopSeriesLeftOut
        expr: amqtop_list_left_out > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} {{ $labels.list }} of {{ $labels.pair }} have no metrics."

      # A file that is no longer written would say "healthy" for ever, and the series of a watcher
      # that has stopped just end.
      - alert: AmqtopSilent
        expr: >
          time() - max by (pair) (max_over_time(amqtop_look_timestamp_seconds[1d])) > 300
          or absent_over_time(amqtop_look_timestamp_seconds[1d])
        labels: {severity: warning}
        annotations:
          summary: "amqtop has stopped reporting."
