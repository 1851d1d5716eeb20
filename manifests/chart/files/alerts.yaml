# A Prometheus rule file. The chart's PrometheusRule holds the same text.
# It needs the labels "job" and "node" that docs/operations/monitoring.md describes.
groups:
  - name: kubestow-components
    rules:
      - alert: KubeStowManagerDown
        expr: absent(leader_election_master_status{job="stow-manager-metrics"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No KubeStow manager leads.
          description: Nothing is retried, guarded or failed over, and opted-in namespaces may refuse pods. Run `kubectl stow doctor`, and read the logs of stow-manager.
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowSchedulerDown
        expr: absent(leader_election_master_status{job="stow-scheduler-metrics"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No KubeStow scheduler leads.
          description: New pods that are routed to it stay Pending. Run `kubectl stow doctor`, and read the logs of stow-scheduler.
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowWebhookFailing
        # Only the API server can tell that it does not reach a manager that is well.
        expr: |
          sum(rate(apiserver_admission_webhook_rejection_count{name=~".+[.]kubestow[.]io", error_type="calling_webhook_error"}[5m])) > 0
          or sum(rate(kubestow_admissions_total{webhook=~"mutate-pods|validate-pods", result="error"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: KubeStow's webhook keeps failing.
          description: Pods are refused because the API server cannot call the manager, or the manager cannot look up what it needs. Run `kubectl stow doctor`.
          runbook: docs/operations/troubleshooting.md#pods-cannot-be-created
      - alert: KubeStowCertificateExpiring
        expr: min(kubestow_webhook_certificate_expiration_timestamp_seconds) - time() < 14 * 24 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The certificate of KubeStow's webhook is missing, or expires within 14 days.
          description: It should have been renewed by now. Read the logs of stow-manager, or describe cert-manager's Certificate stow-manager.
          runbook: docs/operations/security.md#certificates

  - name: kubestow-placement
    rules:
      - alert: KubeStowNodeUnmeasured
        expr: |
          count by (node) (
            up{job="stow-agent-metrics"} == 0
            or time() - kubestow_agent_last_report_timestamp_seconds > 180
            or kubestow_agent_pool_measured == 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: KubeStow does not know the disks of node {{ $labels.node }}.
          description: Its agent is down, cannot report, or cannot measure a pool, so pods that need disk avoid it. Run `kubectl describe nodedisk {{ $labels.node }}`.
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowPoolPastMargin
        expr: min by (node, pool) (kubestow_agent_pool_free_bytes - kubestow_agent_pool_margin_bytes) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} on node {{ $labels.node }} has less free than its margin.
          description: Something wrote more than it promised. Run `kubectl describe nodedisk {{ $labels.node }}` to see what, and free some space.
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowPodsUnschedulable
        # The scheduler tries such a pod again at least every 5 minutes.
        expr: |
          sum by (plugin, reason) (rate(kubestow_scheduler_rejections_total[10m])) > 0
          and on () sum(scheduler_pending_pods{job="stow-scheduler-metrics", queue=~"unschedulable|backoff"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pods wait because {{ $labels.plugin }} refuses nodes with {{ $labels.reason }}.
          description: Run `kubectl stow explain` on a Pending pod. Add nodes or disk, or ask for less.
          runbook: docs/reference/scheduling.md#why-a-pod-waits

  - name: kubestow-objects
    rules:
      - alert: KubeStowObjectStalled
        expr: max by (kind, namespace, name, reason) (kubestow_object_not_ready{state="stalled"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} has stopped with {{ $labels.reason }}."
          description: It will not go on by itself. `kubectl describe {{ $labels.kind }} {{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}` says what to change.
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowObjectStuck
        # The window bridges the attempts between failures. The reasons left out are work under way, or someone's choice.
        expr: |
          max by (kind, namespace, name) (max_over_time(kubestow_object_not_ready{
            state=~"waiting|retrying", reason!~"Importing|Copying|FirstPass|ProgressUnknown|Suspended|PeerSuspended"
          }[15m]))
          and on (kind, namespace, name) kubestow_object_not_ready{state=~"waiting|retrying"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} has been failing or waiting for an hour."
          description: It keeps trying. `kubectl describe {{ $labels.kind }} {{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}` says why.
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowSyncBehind
        # A first copy may rightly take hours.
        expr: |
          max by (namespace, sync) (kubestow_sync_lag_seconds) > 900
          and on (namespace, sync) kubestow_sync_continuous == 1
          and on (namespace, sync) kubestow_sync_last_pass_timestamp_seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The copy of Sync {{ $labels.sync }} is {{ $value | humanizeDuration }} behind.
          description: That much would be lost with the source. Run `kubectl describe sync {{ $labels.sync }} -n {{ $labels.namespace }}`.
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowSnapshotsFailing
        expr: max by (namespace, sync) (kubestow_sync_snapshots_failing) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Sync {{ $labels.sync }} cannot take snapshots.
          description: The condition Snapshotted in `kubectl describe sync {{ $labels.sync }} -n {{ $labels.namespace }}` says why.
          runbook: docs/reference/sync.md#snapshots

  - name: kubestow-fencing
    rules:
      - alert: KubeStowFailoverBlocked
        expr: max by (reason) (kubestow_fencing_standing_decisions{reason=~"FailoverBraked|FailoverFailed|WaitingForFinalizers|AttachmentStillNeeded"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Failover from a lost node is held up by {{ $labels.reason }}.
          description: "`kubectl get events -A --field-selector reason={{ $labels.reason }}` says what is in the way."
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowPodsOnLostNode
        expr: max by (reason) (kubestow_fencing_standing_decisions{reason=~"Held|HeldOnDeletedNode|WaitingForLostNode|LostWithoutHold|Pinned|NotMovable"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pods that cannot be failed over wait for a lost node, as {{ $labels.reason }}.
          description: "`kubectl get events -A --field-selector reason={{ $labels.reason }}` names them. Bring the node back, or run `kubectl stow release NODE` once it is surely powered off."
          runbook: docs/operations/monitoring.md#alerts
      - alert: KubeStowFencingGap
        expr: max by (reason) (kubestow_fencing_standing_decisions{reason=~"HoldMissing|PiraeusAlsoActs"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Fencing would not decide for some pods if their node were lost, because of {{ $labels.reason }}.
          description: "`kubectl get events -A --field-selector reason={{ $labels.reason }}` names them, and the fix."
          runbook: docs/operations/monitoring.md#alerts
