# Alerts on henka's own health. They expect a scrape job named henka.
groups:
  - name: henka
    rules:
      - alert: HenkaDown
        expr: up{job="henka"} == 0 or absent(up{job="henka"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: henka is not answering, so nothing is being scored.

      - alert: HenkaStoreDown
        expr: henka_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: henka at {{ $labels.instance }} cannot reach its store, and answers senders with 503.

      - alert: HenkaStoreErrors
        # A full Redis answers reads and refuses writes.
        expr: rate(henka_store_errors_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The store keeps failing requests from henka at {{ $labels.instance }}. Check its memory and disk.

      - alert: HenkaNoPoints
        expr: sum(rate(henka_points_total{outcome="accepted"}[10m])) == 0 and sum(henka_streams) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: henka has accepted no point for 15 minutes.

      - alert: HenkaOverloaded
        expr: rate(henka_overloads_total[2m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Points reach henka at {{ $labels.instance }} faster than it can score them.

      - alert: HenkaRejectingPoints
        expr: sum by (reason) (rate(henka_points_rejected_total[5m])) / on () group_left sum(rate(henka_points_total[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: henka rejects over one point as {{ $labels.reason }} for every twenty that it takes.

      - alert: HenkaDamagedStreams
        expr: henka_damaged_streams > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The stored state of {{ $value }} streams cannot be read. They are not scored until they are reset.

      - alert: HenkaAtStreamLimit
        expr: henka_exploded_label_values > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: henka refuses new streams. Most come from {{ $labels.metric }}, by its label {{ $labels.label }}.

      - alert: HenkaNotificationsStuck
        expr: henka_notifications_pending > 0 unless on (receiver) increase(henka_notifications_total{outcome="delivered"}[10m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Notifications for {{ $labels.receiver }} have waited 10 minutes, and none has been delivered.

      - alert: HenkaNotificationsFailed
        expr: increase(henka_notifications_total{outcome="failed"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: henka has given up on a notification for {{ $labels.receiver }}.

      - alert: HenkaPushLosingScores
        expr: rate(henka_pushed_samples_total{outcome="refused"}[5m]) > 0 or rate(henka_push_dropped_points_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Scores that henka pushes by remote write are being refused or dropped.
