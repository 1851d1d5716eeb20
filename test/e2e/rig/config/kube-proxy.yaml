apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: {{.Dir}}/kube-proxy.kubeconfig}
mode: iptables
# A call from outside this range is masqueraded, so that its answer returns through this node.
clusterCIDR: {{.PodCIDR}}
oomScoreAdj: 0
# Zero leaves a setting alone. The table's size is host-wide.
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
