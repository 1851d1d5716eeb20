# A merge patch for Argo CD's ConfigMap, with keys for KubeStow's kinds only: see docs/guides/argocd.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.kubestow.io_Import: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function because(health, condition)
      return {status = health, message = (condition.reason or "") .. ": " .. (condition.message or "")}
    end

    local ready, stalled, snapshotted = conditions.Ready, conditions.Stalled, conditions.Snapshotted
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "waiting for stow-manager to see this spec"}
    end
    if stalled ~= nil and stalled.status == "True" then
      return because("Degraded", stalled)
    end
    if ready.reason == "Suspended" or ready.reason == "PeerSuspended" then
      return because("Suspended", ready)
    end
    -- A failed attempt is tried again, so it must not fail the sync operation.
    if ready.status ~= "True" then
      return because("Progressing", ready)
    end

    -- A Sync's Ready speaks only of its passes.
    if obj.spec.snapshots ~= nil and (snapshotted == nil or snapshotted.status ~= "True") then
      if snapshotted ~= nil and snapshotted.reason ~= "NoSnapshotYet" then
        return because("Degraded", snapshotted)
      end
      if ready.reason == "Synced" then
        return {status = "Progressing", message = "the manual pass is complete, and its snapshot is not ready yet"}
      end
    end
    return because("Healthy", ready)
  resource.customizations.health.kubestow.io_Dataset: *health
  resource.customizations.health.kubestow.io_Sync: *health
  resource.customizations.health.kubestow.io_OnDemandSidecar: *health

  resource.customizations.ignoreDifferences.kubestow.io_Import: &attempts |
    jqPathExpressions:
      - .metadata.annotations["kubestow.io/attempts"]
  resource.customizations.ignoreDifferences.kubestow.io_Sync: *attempts
  resource.customizations.ignoreDifferences.kubestow.io_Dataset: |
    jqPathExpressions:
      - .metadata.annotations["kubestow.io/attempts"]
      - .metadata.annotations["dataset.kubestow.io/record"]
      - .metadata.finalizers[]? | select(. == "dataset.kubestow.io/copies")
  resource.customizations.ignoreDifferences.kubestow.io_OnDemandSidecar: |
    jqPathExpressions:
      - .metadata.annotations["sidecars.kubestow.io/decision"]

  # Progress alone need not refresh an Application. A change of health still does.
  resource.customizations.ignoreResourceUpdates.kubestow.io_Import: &status |
    jsonPointers:
      - /status
  resource.customizations.ignoreResourceUpdates.kubestow.io_Dataset: *status
  resource.customizations.ignoreResourceUpdates.kubestow.io_Sync: *status
