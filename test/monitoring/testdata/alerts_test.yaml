# For `promtool test rules`. A sample comes every minute.
rule_files:
  - ../../../manifests/chart/files/alerts.yaml
evaluation_interval: 1m
tests:
  - name: the manager changes leader, and later has only a standby
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="stow-manager-metrics", instance="a"}', values: '1x9 stale'}
      - {series: 'leader_election_master_status{job="stow-manager-metrics", instance="b"}', values: '0x11 1x17 0x20'}
      - {series: 'leader_election_master_status{job="another", instance="c"}', values: '1x50'}
    alert_rule_test:
      - {eval_time: 11m, alertname: KubeStowManagerDown, exp_alerts: []}
      - {eval_time: 25m, alertname: KubeStowManagerDown, exp_alerts: []}
      - {eval_time: 33m, alertname: KubeStowManagerDown, exp_alerts: []}
      - eval_time: 40m
        alertname: KubeStowManagerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No KubeStow manager leads.
              description: Nothing is retried, guarded or failed over, and opted-in namespaces may refuse pods. Run `kubectl stow doctor`, and read the logs of stow-manager.
              runbook: docs/operations/monitoring.md#alerts

  - name: the scheduler changes leader, and later has only a standby
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="stow-scheduler-metrics", instance="a"}', values: '1x9 stale'}
      - {series: 'leader_election_master_status{job="stow-scheduler-metrics", instance="b"}', values: '0x11 1x17 0x20'}
      - {series: 'leader_election_master_status{job="another", instance="c"}', values: '1x50'}
    alert_rule_test:
      - {eval_time: 11m, alertname: KubeStowSchedulerDown, exp_alerts: []}
      - {eval_time: 25m, alertname: KubeStowSchedulerDown, exp_alerts: []}
      - {eval_time: 33m, alertname: KubeStowSchedulerDown, exp_alerts: []}
      - eval_time: 40m
        alertname: KubeStowSchedulerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No KubeStow scheduler leads.
              description: New pods that are routed to it stay Pending. Run `kubectl stow doctor`, and read the logs of stow-scheduler.
              runbook: docs/operations/monitoring.md#alerts

  - name: denials and other webhooks' failures do not count, and failed calls do
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_rejection_count{name="validate-pods.kubestow.io", error_type="no_error"}', values: '0+5x60'}
      - {series: 'apiserver_admission_webhook_rejection_count{name="policy.example", error_type="calling_webhook_error"}', values: '0+5x60'}
      - {series: 'apiserver_admission_webhook_rejection_count{name="mutate-pods.kubestow.io", error_type="calling_webhook_error"}', values: '0x4 1x24 2+3x30'}
    alert_rule_test:
      - {eval_time: 14m, alertname: KubeStowWebhookFailing, exp_alerts: []}
      - {eval_time: 29m, alertname: KubeStowWebhookFailing, exp_alerts: []}
      - eval_time: 45m
        alertname: KubeStowWebhookFailing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: KubeStow's webhook keeps failing.
              description: Pods are refused because the API server cannot call the manager, or the manager cannot look up what it needs. Run `kubectl stow doctor`.
              runbook: docs/operations/troubleshooting.md#pods-cannot-be-created

  - name: failed lookups count where they refuse pods
    interval: 1m
    input_series:
      - {series: 'kubestow_admissions_total{webhook="warn-workloads", result="error", reason="LookupFailed"}', values: '0+5x60'}
      - {series: 'kubestow_admissions_total{webhook="mutate-pods", result="error", reason="LookupFailed"}', values: '0x29 1+3x30'}
    alert_rule_test:
      - {eval_time: 29m, alertname: KubeStowWebhookFailing, exp_alerts: []}
      - eval_time: 45m
        alertname: KubeStowWebhookFailing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: KubeStow's webhook keeps failing.
              description: Pods are refused because the API server cannot call the manager, or the manager cannot look up what it needs. Run `kubectl stow doctor`.
              runbook: docs/operations/troubleshooting.md#pods-cannot-be-created

  - name: one replica's certificate has 14 days left after an hour
    interval: 1m
    input_series:
      - {series: 'kubestow_webhook_certificate_expiration_timestamp_seconds{instance="a"}', values: '30000000x130'}
      - {series: 'kubestow_webhook_certificate_expiration_timestamp_seconds{instance="b"}', values: '1213200x130'}
    alert_rule_test:
      - {eval_time: 110m, alertname: KubeStowCertificateExpiring, exp_alerts: []}
      - eval_time: 125m
        alertname: KubeStowCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The certificate of KubeStow's webhook is missing, or expires within 14 days.
              description: It should have been renewed by now. Read the logs of stow-manager, or describe cert-manager's Certificate stow-manager.
              runbook: docs/operations/security.md#certificates

  - name: agents that are down, silent or blind, and one that is well
    interval: 1m
    input_series:
      - {series: 'up{job="stow-agent-metrics", node="down"}', values: '0x30'}
      - {series: 'up{job="stow-agent-metrics", node="well"}', values: '1x30'}
      - {series: 'kubestow_agent_last_report_timestamp_seconds{node="well"}', values: '0+60x30'}
      - {series: 'kubestow_agent_pool_measured{node="well", pool="data"}', values: '1x30'}
      - {series: 'kubestow_agent_last_report_timestamp_seconds{node="silent"}', values: '0x30'}
      - {series: 'kubestow_agent_pool_measured{node="blind", pool="data"}', values: '0x30'}
    alert_rule_test:
      - {eval_time: 14m, alertname: KubeStowNodeUnmeasured, exp_alerts: []}
      - eval_time: 25m
        alertname: KubeStowNodeUnmeasured
        exp_alerts:
          - exp_labels: {severity: warning, node: down}
            exp_annotations:
              summary: KubeStow does not know the disks of node down.
              description: Its agent is down, cannot report, or cannot measure a pool, so pods that need disk avoid it. Run `kubectl describe nodedisk down`.
              runbook: docs/operations/monitoring.md#alerts
          - exp_labels: {severity: warning, node: silent}
            exp_annotations:
              summary: KubeStow does not know the disks of node silent.
              description: Its agent is down, cannot report, or cannot measure a pool, so pods that need disk avoid it. Run `kubectl describe nodedisk silent`.
              runbook: docs/operations/monitoring.md#alerts
          - exp_labels: {severity: warning, node: blind}
            exp_annotations:
              summary: KubeStow does not know the disks of node blind.
              description: Its agent is down, cannot report, or cannot measure a pool, so pods that need disk avoid it. Run `kubectl describe nodedisk blind`.
              runbook: docs/operations/monitoring.md#alerts

  - name: one pool passes its margin, and is freed
    interval: 1m
    input_series:
      - {series: 'kubestow_agent_pool_free_bytes{node="a", pool="data"}', values: '99x20 500x10'}
      - {series: 'kubestow_agent_pool_margin_bytes{node="a", pool="data"}', values: '100x31'}
      - {series: 'kubestow_agent_pool_free_bytes{node="a", pool="node"}', values: '100x31'}
      - {series: 'kubestow_agent_pool_margin_bytes{node="a", pool="node"}', values: '100x31'}
    alert_rule_test:
      - {eval_time: 14m, alertname: KubeStowPoolPastMargin, exp_alerts: []}
      - eval_time: 20m
        alertname: KubeStowPoolPastMargin
        exp_alerts:
          - exp_labels: {severity: warning, node: a, pool: data}
            exp_annotations:
              summary: Pool data on node a has less free than its margin.
              description: Something wrote more than it promised. Run `kubectl describe nodedisk a` to see what, and free some space.
              runbook: docs/operations/monitoring.md#alerts
      - {eval_time: 25m, alertname: KubeStowPoolPastMargin, exp_alerts: []}

  - name: a pod is refused every 5 minutes, until it is placed
    interval: 1m
    input_series:
      - {series: 'kubestow_scheduler_rejections_total{plugin="ReplicaSpread", reason="DomainFull"}', values: '0x4 1x4 2x4 3x4 4x4 5x4 6x4 7x4 8x4 9x4 10x4 11x4'}
      - {series: 'kubestow_scheduler_rejections_total{plugin="ReplicaSpread", reason="NoLabel"}', values: '3x60'}
      - {series: 'scheduler_pending_pods{job="stow-scheduler-metrics", queue="unschedulable"}', values: '1x45 0x14'}
      - {series: 'scheduler_pending_pods{job="stow-scheduler-metrics", queue="gated"}', values: '1x60'}
      - {series: 'scheduler_pending_pods{job="kube-scheduler", queue="unschedulable"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 30m, alertname: KubeStowPodsUnschedulable, exp_alerts: []}
      - eval_time: 45m
        alertname: KubeStowPodsUnschedulable
        exp_alerts:
          - exp_labels: {severity: warning, plugin: ReplicaSpread, reason: DomainFull}
            exp_annotations:
              summary: Pods wait because ReplicaSpread refuses nodes with DomainFull.
              description: Run `kubectl stow explain` on a Pending pod. Add nodes or disk, or ask for less.
              runbook: docs/reference/scheduling.md#why-a-pod-waits
      - {eval_time: 50m, alertname: KubeStowPodsUnschedulable, exp_alerts: []}

  - name: a guard stops a Sync, which is then resumed
    interval: 1m
    input_series:
      - {series: 'kubestow_object_not_ready{kind="Sync", namespace="shop", name="uploads", state="stalled", reason="TooManyDeletions"}', values: '1x10 stale'}
      - {series: 'kubestow_object_not_ready{kind="Import", namespace="shop", name="disk", state="retrying", reason="NotFound"}', values: '1x20'}
    alert_rule_test:
      - {eval_time: 4m, alertname: KubeStowObjectStalled, exp_alerts: []}
      - eval_time: 8m
        alertname: KubeStowObjectStalled
        exp_alerts:
          - exp_labels: {severity: warning, kind: Sync, namespace: shop, name: uploads, reason: TooManyDeletions}
            exp_annotations:
              summary: Sync uploads has stopped with TooManyDeletions.
              description: It will not go on by itself. `kubectl describe Sync uploads -n shop` says what to change.
              runbook: docs/operations/monitoring.md#alerts
      - {eval_time: 12m, alertname: KubeStowObjectStalled, exp_alerts: []}

  - name: failures between attempts and a long wait count, and long work does not
    interval: 1m
    input_series:
      - {series: 'kubestow_object_not_ready{kind="Import", namespace="shop", name="failing", state="retrying", reason="NotFound"}', values: '1x5 stale _ 1x5 stale _ 1x5 stale _ 1x5 stale _ 1x5 stale _ 1x5 stale _ 1x5 stale _ 1x5 stale _ 1x5 stale _'}
      - {series: 'kubestow_object_not_ready{kind="Import", namespace="shop", name="failing", state="waiting", reason="Importing"}', values: '_x6 1x1 stale _x5 1x1 stale _x5 1x1 stale _x5 1x1 stale _x5 1x1 stale _x5 1x1 stale _x5 1x1 stale _x5 1x1 stale _x5 1x1 stale'}
      - {series: 'kubestow_object_not_ready{kind="Dataset", namespace="shop", name="unplaced", state="waiting", reason="TooFewNodes"}', values: '1x70 stale'}
      - {series: 'kubestow_object_not_ready{kind="Import", namespace="shop", name="large", state="retrying", reason="NotFound"}', values: '1x1 stale'}
      - {series: 'kubestow_object_not_ready{kind="Import", namespace="shop", name="large", state="waiting", reason="Importing"}', values: '_x2 1x80'}
      - {series: 'kubestow_object_not_ready{kind="Sync", namespace="shop", name="paused", state="waiting", reason="Suspended"}', values: '1x80'}
      - {series: 'kubestow_object_not_ready{kind="Sync", namespace="shop", name="stopped", state="stalled", reason="SourceEmpty"}', values: '1x80'}
    alert_rule_test:
      - {eval_time: 55m, alertname: KubeStowObjectStuck, exp_alerts: []}
      - eval_time: 68m
        alertname: KubeStowObjectStuck
        exp_alerts:
          - exp_labels: {severity: warning, kind: Import, namespace: shop, name: failing}
            exp_annotations:
              summary: Import failing has been failing or waiting for an hour.
              description: It keeps trying. `kubectl describe Import failing -n shop` says why.
              runbook: docs/operations/monitoring.md#alerts
          - exp_labels: {severity: warning, kind: Dataset, namespace: shop, name: unplaced}
            exp_annotations:
              summary: Dataset unplaced has been failing or waiting for an hour.
              description: It keeps trying. `kubectl describe Dataset unplaced -n shop` says why.
              runbook: docs/operations/monitoring.md#alerts
      - {eval_time: 74m, alertname: KubeStowObjectStuck, exp_alerts: []}

  - name: only a continuous Sync that has made its first pass can be behind
    interval: 1m
    input_series:
      - {series: 'kubestow_sync_lag_seconds{namespace="shop", sync="behind"}', values: '0+60x40'}
      - {series: 'kubestow_sync_continuous{namespace="shop", sync="behind"}', values: '1x40'}
      - {series: 'kubestow_sync_last_pass_timestamp_seconds{namespace="shop", sync="behind"}', values: '1x40'}
      - {series: 'kubestow_sync_lag_seconds{namespace="shop", sync="current"}', values: '2x40'}
      - {series: 'kubestow_sync_continuous{namespace="shop", sync="current"}', values: '1x40'}
      - {series: 'kubestow_sync_last_pass_timestamp_seconds{namespace="shop", sync="current"}', values: '1x40'}
      - {series: 'kubestow_sync_lag_seconds{namespace="shop", sync="nightly"}', values: '0+60x40'}
      - {series: 'kubestow_sync_continuous{namespace="shop", sync="nightly"}', values: '0x40'}
      - {series: 'kubestow_sync_last_pass_timestamp_seconds{namespace="shop", sync="nightly"}', values: '1x40'}
      - {series: 'kubestow_sync_lag_seconds{namespace="shop", sync="first"}', values: '0+60x40'}
      - {series: 'kubestow_sync_continuous{namespace="shop", sync="first"}', values: '1x40'}
    alert_rule_test:
      - {eval_time: 24m, alertname: KubeStowSyncBehind, exp_alerts: []}
      - eval_time: 30m
        alertname: KubeStowSyncBehind
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, sync: behind}
            exp_annotations:
              summary: The copy of Sync behind is 30m 0s behind.
              description: That much would be lost with the source. Run `kubectl describe sync behind -n shop`.
              runbook: docs/operations/monitoring.md#alerts

  - name: snapshots fail for good in one Sync, and briefly in another
    interval: 1m
    input_series:
      - {series: 'kubestow_sync_snapshots_failing{namespace="shop", sync="uploads"}', values: '1x40'}
      - {series: 'kubestow_sync_snapshots_failing{namespace="shop", sync="flaky"}', values: '1x10 0x5 1x24'}
    alert_rule_test:
      - {eval_time: 29m, alertname: KubeStowSnapshotsFailing, exp_alerts: []}
      - eval_time: 35m
        alertname: KubeStowSnapshotsFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, sync: uploads}
            exp_annotations:
              summary: Sync uploads cannot take snapshots.
              description: The condition Snapshotted in `kubectl describe sync uploads -n shop` says why.
              runbook: docs/reference/sync.md#snapshots

  - name: the brake holds, and lifts
    interval: 1m
    input_series:
      - {series: 'kubestow_fencing_standing_decisions{instance="leader", reason="FailoverBraked"}', values: '4x10 0x5'}
      - {series: 'kubestow_fencing_standing_decisions{instance="standby", reason="FailoverBraked"}', values: '0x16'}
      - {series: 'kubestow_fencing_standing_decisions{instance="leader", reason="FailoverBackingOff"}', values: '1x16'}
    alert_rule_test:
      - {eval_time: 4m, alertname: KubeStowFailoverBlocked, exp_alerts: []}
      - eval_time: 8m
        alertname: KubeStowFailoverBlocked
        exp_alerts:
          - exp_labels: {severity: critical, reason: FailoverBraked}
            exp_annotations:
              summary: Failover from a lost node is held up by FailoverBraked.
              description: "`kubectl get events -A --field-selector reason=FailoverBraked` says what is in the way."
              runbook: docs/operations/monitoring.md#alerts
      - {eval_time: 12m, alertname: KubeStowFailoverBlocked, exp_alerts: []}

  - name: a pod is held until its node returns
    interval: 1m
    input_series:
      - {series: 'kubestow_fencing_standing_decisions{instance="leader", reason="Held"}', values: '1x10 0x5'}
      - {series: 'kubestow_fencing_standing_decisions{instance="leader", reason="WaitingForWriter"}', values: '1x16'}
    alert_rule_test:
      - {eval_time: 4m, alertname: KubeStowPodsOnLostNode, exp_alerts: []}
      - eval_time: 8m
        alertname: KubeStowPodsOnLostNode
        exp_alerts:
          - exp_labels: {severity: critical, reason: Held}
            exp_annotations:
              summary: Pods that cannot be failed over wait for a lost node, as Held.
              description: "`kubectl get events -A --field-selector reason=Held` names them. Bring the node back, or run `kubectl stow release NODE` once it is surely powered off."
              runbook: docs/operations/monitoring.md#alerts
      - {eval_time: 12m, alertname: KubeStowPodsOnLostNode, exp_alerts: []}

  - name: a pod lacks its hold until it is replaced
    interval: 1m
    input_series:
      - {series: 'kubestow_fencing_standing_decisions{instance="leader", reason="HoldMissing"}', values: '1x70 0x5'}
      - {series: 'kubestow_fencing_standing_decisions{instance="leader", reason="PiraeusHAController"}', values: '1x76'}
    alert_rule_test:
      - {eval_time: 55m, alertname: KubeStowFencingGap, exp_alerts: []}
      - eval_time: 65m
        alertname: KubeStowFencingGap
        exp_alerts:
          - exp_labels: {severity: warning, reason: HoldMissing}
            exp_annotations:
              summary: Fencing would not decide for some pods if their node were lost, because of HoldMissing.
              description: "`kubectl get events -A --field-selector reason=HoldMissing` names them, and the fix."
              runbook: docs/operations/monitoring.md#alerts
      - {eval_time: 72m, alertname: KubeStowFencingGap, exp_alerts: []}
