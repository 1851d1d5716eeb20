# A merge patch for Argo CD's ConfigMap, with what changes at run time in Kubernetes' own kinds.
# Each key replaces any that you have for its kind: see docs/guides/argocd.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  # These hold in every Application, so each names KubeStow's object or annotation.
  resource.customizations.ignoreDifferences.admissionregistration.k8s.io_MutatingWebhookConfiguration: &caBundle |
    jqPathExpressions:
      - select(.metadata.name == "kubestow") | .webhooks[]?.clientConfig.caBundle
  resource.customizations.ignoreDifferences.admissionregistration.k8s.io_ValidatingWebhookConfiguration: *caBundle
  resource.customizations.ignoreDifferences.Secret: |
    jqPathExpressions:
      - select(.metadata.name | IN("stow-manager-tls", "stow-manager-identity")) | .data
  resource.customizations.ignoreDifferences.ConfigMap: |
    jqPathExpressions:
      - select(.metadata.name == "stow-manager-failover") | .data
  resource.customizations.ignoreDifferences.rbac.authorization.k8s.io_ClusterRole: |
    jqPathExpressions:
      - select(.metadata.name == "stow-manager-demand") | .rules

  resource.customizations.ignoreDifferences.apps_Deployment: &rollout |
    jqPathExpressions:
      - .spec.template.metadata.annotations["sidecars.kubestow.io/rollout"]
  resource.customizations.ignoreDifferences.apps_StatefulSet: *rollout
  resource.customizations.ignoreDifferences.apps_DaemonSet: *rollout
  resource.customizations.ignoreDifferences.PersistentVolumeClaim: |
    jqPathExpressions:
      - .metadata.annotations["syncs.kubestow.io/promoted"]
      - .metadata.annotations["syncs.kubestow.io/standby"]
      - .metadata.annotations["syncs.kubestow.io/turn"]
      - .metadata.annotations[(.metadata.annotations // {} | keys[] | select(startswith("imports.kubestow.io/")))]
