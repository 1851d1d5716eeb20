{{- /*
A CEL expression that is true for a new pod which could be unsafe or misplaced without
the manager. It cannot see the Profile, so it goes by what any Profile could make of the pod:

1. It asks for something by a key of ours. The failover label alone changes nothing for a stateless pod.
2. It is a peer's, as in internal/policy/profile/peers.go.
3. It has a volume that an Import may fill, that takes a pool's disk, or that a lost node may write.
   The drivers are fencing.DatalessDrivers.
4. It will write 1Gi or more to the node's own disk.
*/}}
{{- define "kubestow.podNeedsManager" -}}
([object.metadata.?labels.orValue({}), object.metadata.?annotations.orValue({})].exists(keys, keys.exists(k,
  k.lowerAscii().startsWith('kubestow.io/') &&
  !(k in ['kubestow.io/failover', 'kubestow.io/fencing', 'kubestow.io/applied', 'kubestow.io/injected-sidecars']))) ||
object.metadata.?labels[?'app.kubernetes.io/created-by'].orValue('') == 'volsync' ||
object.metadata.?labels[?'cdi.kubevirt.io'].orValue('') in ['importer', 'cdi-upload-server', 'cdi-clone-source'] ||
['data-upload', 'data-download', 'pod-volume-backup', 'pod-volume-restore'].exists(k, ('velero.io/' + k) in object.metadata.?labels.orValue({})) ||
[object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])].exists(containers,
  object.spec.?volumes.orValue([]).exists(v, !(
    has(v.configMap) || has(v.secret) || has(v.projected) || has(v.downwardAPI) || has(v.image) || has(v.gitRepo) ||
    has(v.emptyDir) && (v.emptyDir.?medium.orValue('') != '' || quantity(v.emptyDir.?sizeLimit.orValue('0')).isLessThan(quantity('1Gi'))) ||
    v.?csi.?driver.orValue('') in [
      'csi.cert-manager.io', 'csi.oneagent.dynatrace.com', 'csi.sharedresource.openshift.io', 'csi.spiffe.io', 'csi.vso.hashicorp.com',
      'k8s.csi.datadoghq.com', 'secrets-store-gke.csi.k8s.io', 'secrets-store.csi.k8s.io', 'spiffe.csi.cert-manager.io'] ||
    !containers.exists(c, {{ include "kubestow.canMount" . }}) && (
      v.?nfs.?readOnly.orValue(false) ||
      (has(v.hostPath) && v.hostPath.?type.orValue('') != 'BlockDevice' || has(v.nfs)) &&
      containers.exists(c, c.?volumeMounts.orValue([]).exists(m, m.name == v.name)) &&
      containers.all(c, c.?volumeMounts.orValue([]).all(m, m.name != v.name || m.?readOnly.orValue(false) && (
        has(v.nfs) || v.hostPath.?type.orValue('') in ['File', 'FileOrCreate', 'Socket', 'CharDevice'] ||
        v.hostPath.?path.orValue('').matches('^/(etc|proc|sys|lib|usr/lib|usr/share)(/|$)') || m.?recursiveReadOnly.orValue('') == 'Enabled')))))) ||
  containers.exists(c, !quantity(c.?resources.?requests[?'ephemeral-storage'].orValue('0')).isLessThan(quantity('1Gi')))))
{{- end }}

{{- /* True for a container c that can make a read-only mount writable. */}}
{{- define "kubestow.canMount" -}}
c.?securityContext.?privileged.orValue(false) || c.?securityContext.?capabilities.?add.orValue([]).exists(a, a.upperAscii() in ['ALL', 'SYS_ADMIN', 'CAP_SYS_ADMIN'])
{{- end }}
