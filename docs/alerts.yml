# Prometheus alert rules for `amqtop status --all --prometheus`; see monitoring.md.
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

      - alert: ActiveMQNotHealthy
        expr: amqtop_verdict{verdict="healthy"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pair }} lacks an active broker or a standby, or cannot be seen."

      # A file that is no longer written would say "healthy" for ever.
      - alert: AmqtopSilent
        expr: time() - amqtop_look_timestamp_seconds > 300 or absent(amqtop_look_timestamp_seconds)
        labels: {severity: warning}
        annotations:
          summary: "amqtop has stopped reporting."
