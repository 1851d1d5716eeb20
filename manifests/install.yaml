# Rendered from manifests/chart by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: kubestow-system
  labels:
    # The agent mounts host paths.
    pod-security.kubernetes.io/enforce: privileged
---
# Source: kubestow/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
  namespace: "kubestow-system"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kubestow
      app.kubernetes.io/component: agent
  policyTypes: [Ingress]
  # Kubelet's probes need no rule: a pod's own node always reaches it.
  ingress:
    - ports: [{protocol: TCP, port: 8080}]

---
# Source: kubestow/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
  namespace: "kubestow-system"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kubestow
      app.kubernetes.io/component: manager
  policyTypes: [Ingress]
  # Kubelet's probes need no rule: a pod's own node always reaches it.
  ingress:
    - ports: [{protocol: TCP, port: 8080}]
    - ports: [{protocol: TCP, port: 9443}]
    # Some network plugins hold probes to the rules all the same. This port serves nothing else.
    - ports: [{protocol: TCP, port: 8081}]

---
# Source: kubestow/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
  namespace: "kubestow-system"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kubestow
      app.kubernetes.io/component: scheduler
  policyTypes: [Ingress]
  # Kubelet's probes need no rule: a pod's own node always reaches it.
  ingress:
    - ports: [{protocol: TCP, port: 10259}]

---
# Source: kubestow/templates/quota.yaml
# Some clusters admit pods of the system priority classes only where a quota covers them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: kubestow-critical-pods
  namespace: "kubestow-system"
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical, system-node-critical]}

---
# Source: kubestow/templates/manager/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
  namespace: "kubestow-system"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kubestow
      app.kubernetes.io/component: manager

---
# Source: kubestow/templates/scheduler/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
  namespace: "kubestow-system"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kubestow
      app.kubernetes.io/component: scheduler

---
# Source: kubestow/templates/agent/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
  namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
  namespace: "kubestow-system"

---
# Source: kubestow/templates/scheduler/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
  namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/certificate.yaml
# The manager fills this in. It has no data here, so that an upgrade leaves the data alone.
apiVersion: v1
kind: Secret
metadata:
  name: stow-manager-tls
  namespace: "kubestow-system"
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager

---
# Source: kubestow/templates/manager/identity.yaml
# The key by which movers know the manager. The manager fills it in. It has no
# data here, so that an upgrade leaves the data alone.
apiVersion: v1
kind: Secret
metadata:
  name: stow-manager-identity
  namespace: "kubestow-system"
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager

---
# Source: kubestow/templates/agent/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
  namespace: "kubestow-system"
data:
  config.yaml: |
    apiVersion: config.kubestow.io/v1alpha1
    kind: AgentConfiguration
    pools:
      - name: "data"
        path: "/var/lib/kubestow/data"
      - name: "node"
        path: "/var/lib/kubelet"

---
# Source: kubestow/templates/manager/failover-rbac.yaml
# The recent failovers of each workload. It has no data here, so that an upgrade leaves the data alone.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stow-manager-failover
  namespace: "kubestow-system"
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager

---
# Source: kubestow/templates/scheduler/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
  namespace: "kubestow-system"
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceName: kubestow-scheduler
      resourceNamespace: "kubestow-system"
    clientConnection:
      qps: 500
      burst: 1000
    profiles:
      - schedulerName: "kubestow"
        plugins:
          multiPoint:
            enabled:
              - {name: ReplicaSpread, weight: 3}
              - {name: DiskHeadroom, weight: 2}
          postFilter:
            enabled:
              - {name: ReplicaSpread}
              - {name: DiskHeadroom}
        pluginConfig:
          - name: DiskHeadroom
            args:
              onUnknown: Reject
              staleAfter: 3m
              surveyNamespace: "kubestow-system"
              pools:
                - name: "data"
                - name: "node"
          - name: ReplicaSpread
            args:
              spreadByOwner: true
          # The stock default constraints count every pod in each cycle. ReplicaSpread spreads by owner instead.
          - name: PodTopologySpread
            args: {defaultingType: List}

---
# Source: kubestow/templates/crds/kubestow.io_datasets.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: datasets.kubestow.io
spec:
  group: kubestow.io
  names:
    categories:
    - kubestow
    kind: Dataset
    listKind: DatasetList
    plural: datasets
    singular: dataset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.readyReplicas
      name: Copies
      type: integer
    - jsonPath: .status.replicas
      name: Wanted
      type: integer
    - jsonPath: .status.size
      name: Size
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.progress
      name: Progress
      type: string
    - jsonPath: .status.attempts
      name: Attempts
      type: integer
    - jsonPath: .status.nextRetryTime
      name: Next Retry
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Dataset keeps verified, identical copies of a source on different nodes, and
          offers them as a read-only claim of its own name. Whoever may create one can
          run mover pods in its namespace, and take room in the nodes' pool "data".
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: DatasetSpec says what to copy, and to how many of which nodes.
            properties:
              keepUnused:
                description: KeepUnused is how long a copy beyond replicas stays after
                  its last pod, by default 10m. It applies with maxReplicas.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero, such as 30s, 5m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                    && self.matches('[1-9]')
              maxReplicas:
                description: MaxReplicas lets pods that wait for the claim bring more
                  copies, up to this many in all.
                format: int32
                maximum: 100000
                minimum: 1
                type: integer
              nodeSelector:
                additionalProperties:
                  description: LabelValue is the value of a label or of a taint.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: NodeSelector gives the labels that a node with a copy
                  must have.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: each key must be a label key, such as example.com/accelerator
                  rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
              pod:
                description: Pod shapes the pods that make the copies. For tainted
                  nodes, give it tolerations.
                properties:
                  annotations:
                    additionalProperties:
                      description: AnnotationValue is the value of an annotation.
                      maxLength: 4096
                      type: string
                    description: Annotations are added to the pod. Keys under kubestow.io/
                      and mover.kubestow.io/ are refused.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be an annotation key, such as example.com/team
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                    - message: KubeStow sets its own annotations
                      rule: self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label or of a taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels are added to the pod. Keys under kubestow.io/
                      and mover.kubestow.io/ are refused.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key, such as example.com/team
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                    - message: KubeStow sets its own labels
                      rule: self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))
                  resources:
                    description: Resources are those of the mover's container.
                    properties:
                      limits:
                        description: Limits are the most that the container may use.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                      requests:
                        description: Requests are what the scheduler sets aside.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: requests.cpu must not be more than limits.cpu
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.cpu)
                        || !has(self.limits.cpu) || type(self.requests.cpu) == string
                        && !self.requests.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.cpu) == string && !self.limits.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.cpu) == int ? quantity(''0'').add(int(self.requests.cpu))
                        : quantity(self.requests.cpu)).isGreaterThan((type(self.limits.cpu)
                        == int ? quantity(''0'').add(int(self.limits.cpu)) : quantity(self.limits.cpu)))'
                    - message: requests.memory must not be more than limits.memory
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.memory)
                        || !has(self.limits.memory) || type(self.requests.memory)
                        == string && !self.requests.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.memory) == string && !self.limits.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.memory) == int ? quantity(''0'').add(int(self.requests.memory))
                        : quantity(self.requests.memory)).isGreaterThan((type(self.limits.memory)
                        == int ? quantity(''0'').add(int(self.limits.memory)) : quantity(self.limits.memory)))'
                    - message: requests.ephemeral-storage must not be more than limits.ephemeral-storage
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.ephemeral__dash__storage)
                        || !has(self.limits.ephemeral__dash__storage) || type(self.requests.ephemeral__dash__storage)
                        == string && !self.requests.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.ephemeral__dash__storage) == string &&
                        !self.limits.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.ephemeral__dash__storage) == int ?
                        quantity(''0'').add(int(self.requests.ephemeral__dash__storage))
                        : quantity(self.requests.ephemeral__dash__storage)).isGreaterThan((type(self.limits.ephemeral__dash__storage)
                        == int ? quantity(''0'').add(int(self.limits.ephemeral__dash__storage))
                        : quantity(self.limits.ephemeral__dash__storage)))'
                  securityContext:
                    description: |-
                      SecurityContext takes the place of the identity that KubeStow would choose: for an Import
                      or a Sync the least that can use the claim's files, and for a Dataset the user 65532.
                    properties:
                      appArmorProfile:
                        description: |-
                          appArmorProfile is the AppArmor options to use by the containers in this pod.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile loaded on the node that should be used.
                              The profile must be preconfigured on the node to work.
                              Must match the loaded name of the profile.
                              Must be set if and only if type is "Localhost".
                            type: string
                          type:
                            description: |-
                              type indicates which kind of AppArmor profile will be applied.
                              Valid options are:
                                Localhost - a profile pre-loaded on the node.
                                RuntimeDefault - the container runtime's default profile.
                                Unconfined - no AppArmor enforcement.
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        description: |-
                          A special supplemental group that applies to all containers in a pod.
                          Some volume types allow the Kubelet to change the ownership of that volume
                          to be owned by the pod:

                          1. The owning GID will be the FSGroup
                          2. The setgid bit is set (new files created in the volume will be owned by FSGroup)
                          3. The permission bits are OR'd with rw-rw----

                          If unset, the Kubelet will not modify the ownership and permissions of any volume.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        description: |-
                          fsGroupChangePolicy defines behavior of changing ownership and permission of the volume
                          before being exposed inside Pod. This field will only apply to
                          volume types which support fsGroup based ownership(and permissions).
                          It will have no effect on ephemeral volume types such as: secret, configmaps
                          and emptydir.
                          Valid values are "OnRootMismatch" and "Always". If not specified, "Always" is used.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      runAsGroup:
                        description: |-
                          The GID to run the entrypoint of the container process.
                          Uses runtime default if unset.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence
                          for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: |-
                          Indicates that the container must run as a non-root user.
                          If true, the Kubelet will validate the image at runtime to ensure that it
                          does not run as UID 0 (root) and fail to start the container if it does.
                          If unset or false, no such validation will be performed.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                        type: boolean
                      runAsUser:
                        description: |-
                          The UID to run the entrypoint of the container process.
                          Defaults to user specified in image metadata if unspecified.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence
                          for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        description: |-
                          seLinuxChangePolicy defines how the container's SELinux label is applied to all volumes used by the Pod.
                          It has no effect on nodes that do not support SELinux or to volumes does not support SELinux.
                          Valid values are "MountOption" and "Recursive".

                          "Recursive" means relabeling of all files on all Pod volumes by the container runtime.
                          This may be slow for large volumes, but allows mixing privileged and unprivileged Pods sharing the same volume on the same node.

                          "MountOption" mounts all eligible Pod volumes with `-o context` mount option.
                          This requires all Pods that share the same volume to use the same SELinux label.
                          It is not possible to share the same volume among privileged and unprivileged Pods.
                          Eligible volumes are in-tree FibreChannel and iSCSI volumes, and all CSI volumes
                          whose CSI driver announces SELinux support by setting spec.seLinuxMount: true in their
                          CSIDriver instance. Other volumes are always re-labelled recursively.

                          If not specified, "MountOption" is used.

                          This field affects only Pods that have SELinux label set, either in PodSecurityContext or in SecurityContext of all containers.

                          All Pods that use the same volume should use the same seLinuxChangePolicy, otherwise some pods can get stuck in ContainerCreating state.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      seLinuxOptions:
                        description: |-
                          The SELinux context to be applied to all containers.
                          If unspecified, the container runtime will allocate a random SELinux context for each
                          container.  May also be set in SecurityContext.  If set in
                          both SecurityContext and PodSecurityContext, the value specified in SecurityContext
                          takes precedence for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          level:
                            description: Level is SELinux level label that applies
                              to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies
                              to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies
                              to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies
                              to the container.
                            type: string
                        type: object
                      seccompProfile:
                        description: |-
                          The seccomp options to use by the containers in this pod.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile defined in a file on the node should be used.
                              The profile must be preconfigured on the node to work.
                              Must be a descending path, relative to the kubelet's configured seccomp profile location.
                              Must be set if type is "Localhost". Must NOT be set for any other type.
                            type: string
                          type:
                            description: |-
                              type indicates which kind of seccomp profile will be applied.
                              Valid options are:

                              Localhost - a profile defined in a file on the node should be used.
                              RuntimeDefault - the container runtime default profile should be used.
                              Unconfined - no profile should be applied.
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        description: |-
                          A list of groups applied to the first process run in each container, in
                          addition to the container's primary GID and fsGroup (if specified).  If
                          the SupplementalGroupsPolicy feature is enabled, the
                          supplementalGroupsPolicy field determines whether these are in addition
                          to or instead of any group memberships defined in the container image.
                          If unspecified, no additional groups are added, though group memberships
                          defined in the container image may still be used, depending on the
                          supplementalGroupsPolicy field.
                          Note that this field cannot be set when spec.os.name is windows.
                        items:
                          format: int64
                          type: integer
                        type: array
                        x-kubernetes-list-type: atomic
                      supplementalGroupsPolicy:
                        description: |-
                          Defines how supplemental groups of the first container processes are calculated.
                          Valid values are "Merge" and "Strict". If not specified, "Merge" is used.
                          (Alpha) Using the field requires the SupplementalGroupsPolicy feature gate to be enabled
                          and the container runtime must implement support for this feature.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      sysctls:
                        description: |-
                          Sysctls hold a list of namespaced sysctls used for the pod. Pods with unsupported
                          sysctls (by the container runtime) might fail to launch.
                          Note that this field cannot be set when spec.os.name is windows.
                        items:
                          description: Sysctl defines a kernel parameter to be set
                          properties:
                            name:
                              description: Name of a property to set
                              type: string
                            value:
                              description: Value of a property to set
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      windowsOptions:
                        description: |-
                          The Windows specific settings applied to all containers.
                          If unspecified, the options within a container's SecurityContext will be used.
                          If set in both SecurityContext and PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is linux.
                        properties:
                          gmsaCredentialSpec:
                            description: |-
                              GMSACredentialSpec is where the GMSA admission webhook
                              (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the
                              GMSA credential spec named by the GMSACredentialSpecName field.
                            type: string
                          gmsaCredentialSpecName:
                            description: GMSACredentialSpecName is the name of the
                              GMSA credential spec to use.
                            type: string
                          hostProcess:
                            description: |-
                              HostProcess determines if a container should be run as a 'Host Process' container.
                              All of a Pod's containers must have the same effective HostProcess value
                              (it is not allowed to have a mix of HostProcess containers and non-HostProcess containers).
                              In addition, if HostProcess is true then HostNetwork must also be set to true.
                            type: boolean
                          runAsUserName:
                            description: |-
                              The UserName in Windows to run the entrypoint of the container process.
                              Defaults to the user specified in image metadata if unspecified.
                              May also be set in PodSecurityContext. If set in both SecurityContext and
                              PodSecurityContext, the value specified in SecurityContext takes precedence.
                            type: string
                        type: object
                    type: object
                  serviceAccountName:
                    description: ServiceAccountName is for workload identity and image
                      pull secrets. The pod gets no API token.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tolerations:
                    description: Tolerations let the pod onto tainted nodes. The Profile's
                      are added after them.
                    items:
                      description: Toleration lets a pod onto nodes with a matching
                        taint.
                      properties:
                        effect:
                          description: Effect is the taint's effect. Empty matches
                            every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ""
                          type: string
                        key:
                          description: Key is the taint's key. Empty matches every
                            key.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a taint key, such as example.com/storage
                            rule: size(self) == 0 || !format.qualifiedName().validate(self).hasValue()
                        operator:
                          description: Operator is Equal (the default) or Exists.
                          enum:
                          - Equal
                          - Exists
                          - ""
                          type: string
                        tolerationSeconds:
                          description: TolerationSeconds is how long the pod stays
                            after a NoExecute taint appears. By default it stays.
                          format: int64
                          type: integer
                        value:
                          description: Value is the taint's value, for the operator
                            Equal.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: with no key, operator must be Exists
                        rule: has(self.key) && size(self.key) > 0 || has(self.operator)
                          && self.operator == 'Exists'
                      - message: with operator Exists, value must be empty
                        rule: '!has(self.value) || size(self.value) == 0 || !has(self.operator)
                          || self.operator != ''Exists'''
                      - message: with tolerationSeconds, effect must be NoExecute
                        rule: '!has(self.tolerationSeconds) || has(self.effect) &&
                          self.effect == ''NoExecute'''
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              replicas:
                description: Replicas is the least number of copies on nodes that
                  take pods. If omitted, every matching node gets one.
                format: int32
                maximum: 100000
                minimum: 0
                type: integer
              retry:
                description: Retry counts from the last copy that was made. Copies
                  that fail together are one attempt.
                properties:
                  deadline:
                    description: Deadline is how long all attempts and waits may take
                      together.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 30s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && self.matches('[1-9]')
                  initialBackoff:
                    description: InitialBackoff is the first pause. The default is
                      10s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 100ms, such as 10s or
                        1m30s
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('100ms')
                  limit:
                    description: Limit is how many times to retry after a first failure.
                      With 0 there is one attempt.
                    format: int32
                    minimum: 0
                    type: integer
                  maxBackoff:
                    description: MaxBackoff is the longest pause. The default is 6m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 100ms, such as 10s or
                        1m30s
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('100ms')
                type: object
                x-kubernetes-validations:
                - message: initialBackoff must not be more than maxBackoff
                  rule: '!has(self.initialBackoff) || !has(self.maxBackoff) || !self.initialBackoff.matches(''^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$'')
                    || !self.maxBackoff.matches(''^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$'')
                    || duration(self.initialBackoff) <= duration(self.maxBackoff)'
              shareWith:
                description: ShareWith lists the namespaces whose Datasets may name
                  this one as their source, and so read its copies.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 1024
                type: array
                x-kubernetes-list-type: set
              size:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  Size is the room reserved for each copy, and the most that it may write, scratch space included.
                  If omitted, it is what the source says. It is needed to unpack, and for a source that gives no length.
                maxLength: 24
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a size above zero and up to 1Pi, such as 150Gi
                  rule: 'type(self) == int ? self > 0 && self <= 1125899906842624
                    : self.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[kMGTP])?$'') &&
                    quantity(self).isGreaterThan(quantity(''0'')) && !quantity(self).isGreaterThan(quantity(''1Pi''))'
              source:
                description: |-
                  Source can be corrected until the first copy is ready. After that only
                  secretRef, s3 and, if there is a checksum, the URL's query can change.
                properties:
                  checksum:
                    description: |-
                      Checksum is of the bytes as stored at the source, such as sha256:HEX. It
                      may also be sha512, sha1 or md5, the hex digits alone, or a line from sha256sum.
                      For many files it is the content digest that status shows. It is refused if it is there and empty.
                    maxLength: 512
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be sha256:, sha512:, sha1: or md5: and then 64,
                        128, 40 or 32 hex digits'
                      rule: self.matches('(?i)^[[:space:]]*((sha(2?-)?256( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{64}|(sha(2?-)?512(
                        *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{128}|(sha-?1( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{40}|(md5(
                        *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{32})([[:blank:]].*)?[[:space:]]*$')
                  dataset:
                    description: Dataset names one that lists this namespace in its
                      shareWith. This Dataset then gets a claim on the same copies.
                    properties:
                      name:
                        description: Name is the Dataset's.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      namespace:
                        description: Namespace is the Dataset's.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  exclude:
                    description: Exclude leaves out the files whose path matches one
                      of these patterns.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  include:
                    description: |-
                      Include takes only the files whose path matches one of these patterns, such as
                      *.json. As with hf download, * also matches a slash.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  s3:
                    description: S3 addresses a store that is compatible with S3.
                    properties:
                      endpoint:
                        description: Endpoint is the store's URL. The default is Amazon's.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be like https://s3.example, with no user or
                            query
                          rule: self.matches('^https?://[^/?#@[:space:]]+(/[^?#[:space:]]*)?$')
                      pathStyle:
                        description: PathStyle puts the bucket in the path, not in
                          the host name.
                        type: boolean
                      region:
                        description: Region is the bucket's. The default is that of
                          the mover's environment, or else us-east-1.
                        maxLength: 63
                        pattern: ^[A-Za-z0-9][-_A-Za-z0-9]*$
                        type: string
                    type: object
                  secretRef:
                    description: |-
                      SecretRef names a Secret in the same namespace, with credentials, ca.crt,
                      or under the key url a signed link to the same address as URL.
                    properties:
                      name:
                        description: Name is the Secret's.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  unpack:
                    description: |-
                      Unpack is None (the default) or Auto, which decompresses,
                      extracts tar and zip, and converts disk images to raw.
                    enum:
                    - None
                    - Auto
                    type: string
                  url:
                    description: |-
                      URL is http, https, s3, gs, az, hf or oci. In a bucket or on the Hugging Face Hub, a trailing
                      slash means every file under that prefix. A password or a signed link belongs in the Secret.
                      It is required, except in a Dataset that names another.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: must be like https://host/file, s3://bucket/key, gs://bucket/key,
                        az://account/container/blob, hf://org/model or oci://registry/repository:tag
                      rule: self.matches('^[[:space:]]*((?i:https?)://[^/?#[:space:]]+([/?#][^[:cntrl:]]*)?|(?i:s3|gs)://[A-Za-z0-9][-._A-Za-z0-9]*(/[^[:cntrl:]]*)?|(?i:az)://[-._A-Za-z0-9]+/[^/[:cntrl:]][^[:cntrl:]]*|(?i:hf)://[-._A-Za-z0-9]+/[-._A-Za-z0-9]+([@:/][^[:cntrl:]]*)?|(?i:oci)://([^/?#@[:space:]]+/[-._/:@A-Za-z0-9]+|[-_a-z0-9]+(:[-._A-Za-z0-9]+)?(@sha[0-9]+:[0-9A-Fa-f]+)?))[[:space:]]*$')
                    - message: 'is a web page of Hugging Face: use hf://ORG/MODEL
                        for the model, or hf://ORG/MODEL/FILE for one file'
                      rule: '!self.matches(''(?i)^[[:space:]]*https?://((www[.])?huggingface|hf)[.]co(/|$)'')
                        || self.matches(''[.]co/api/|/(resolve|raw)/'')'
                    - message: has a user, password, token or signature, which the
                        role view can read; give the URL without it, and put the whole
                        link in the Secret of secretRef, under the key url
                      optionalOldSelf: true
                      reason: FieldValueForbidden
                      rule: '!self.matches(''(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)'')
                        || oldSelf.hasValue()'
                    - message: has a user, password, token or signature, which the
                        role view can read; give the URL without it, and put the whole
                        link in the Secret of secretRef, under the key url
                      reason: FieldValueForbidden
                      rule: '!self.matches(''(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)'')
                        || oldSelf.matches(''(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)'')'
                type: object
                x-kubernetes-validations:
                - message: give either url or dataset
                  rule: has(self.url) != has(self.dataset)
                - message: include, exclude, checksum, secretRef, unpack and s3 are
                    only for a url
                  rule: '!has(self.dataset) || has(self.url) || !(has(self.include)
                    || has(self.exclude) || has(self.checksum) || has(self.secretRef)
                    || has(self.unpack) || has(self.s3))'
                - message: 'dataset cannot be added, changed or removed: make a new
                    Dataset'
                  rule: has(self.dataset) == has(oldSelf.dataset) && (!has(self.dataset)
                    || self.dataset == oldSelf.dataset)
                - message: s3 is only for a url that starts with s3://
                  rule: '!has(self.url) || !has(self.s3) || self.url.matches(''^[[:space:]]*(?i:s3)://'')'
                - message: the checksum of many files is their content digest, which
                    is a sha256
                  rule: '!has(self.url) || !has(self.checksum) || self.checksum.matches(''(?i)^[[:space:]]*(sha(2?-)?256(
                    *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{64}([[:blank:]].*)?[[:space:]]*$'')
                    || !self.url.matches(''^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$'')'
                - message: only one object can be unpacked, and the url is a prefix
                  rule: '!has(self.url) || !has(self.unpack) || self.unpack == ''None''
                    || !self.url.matches(''^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$'')'
                - message: 'include and exclude choose among many files, and the url
                    names one: end a prefix with a slash'
                  rule: '!has(self.url) || ((!has(self.include) || size(self.include)
                    == 0) && (!has(self.exclude) || size(self.exclude) == 0)) || self.url.matches(''^[[:space:]]*(?i:oci)://|^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$'')'
            required:
            - source
            type: object
            x-kubernetes-validations:
            - fieldPath: .maxReplicas
              message: 'needs replicas, the least number of copies, which may be 0:
                without it every matching node has a copy'
              rule: '!has(self.maxReplicas) || has(self.replicas)'
            - fieldPath: .replicas
              message: 'must not be more than maxReplicas: raise that too'
              rule: '!has(self.maxReplicas) || !has(self.replicas) || self.replicas
                <= self.maxReplicas'
            - message: 'a Dataset with source.dataset has no copies of its own: set
                size, replicas, maxReplicas, keepUnused, nodeSelector, shareWith,
                retry and pod on the Dataset that it names'
              rule: '!has(self.source.dataset) || !(has(self.size) || has(self.replicas)
                || has(self.maxReplicas) || has(self.keepUnused) || has(self.nodeSelector)
                || has(self.shareWith) || has(self.retry) || has(self.pod))'
          status:
            default:
              observedGeneration: 0
            description: DatasetStatus is what was last observed.
            properties:
              attempts:
                description: Attempts counts those that have begun. Copies that start
                  together are one.
                format: int32
                type: integer
              conditions:
                description: Conditions are Ready and, while they apply, Reconciling
                  or Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              contentDigest:
                description: ContentDigest is that of every copy. The first ready
                  one sets it.
                type: string
              copies:
                description: Copies lists at most 100, those that are not ready first.
                items:
                  description: DatasetCopy is the copy on one node.
                  properties:
                    bytes:
                      description: Bytes is what has been written.
                      format: int64
                      type: integer
                    from:
                      description: From says where the bytes of such a copy come from.
                      properties:
                        localBytes:
                          description: LocalBytes were on the node already.
                          format: int64
                          type: integer
                        originBytes:
                          description: OriginBytes came from the source's URL.
                          format: int64
                          type: integer
                        peerBytes:
                          description: PeerBytes came from copies on other nodes.
                          format: int64
                          type: integer
                      type: object
                    message:
                      description: Message says what is wrong with a damaged copy.
                      type: string
                    node:
                      description: Node is the name of the node that has it.
                      type: string
                    progress:
                      description: 'Progress is for people: how far a copy is that
                        is being made or repaired, such as 42%.'
                      type: string
                    state:
                      description: State is Copying, Ready, Cordoned, Damaged, Unreachable
                        or Removing.
                      type: string
                  required:
                  - node
                  - state
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              nextRetryTime:
                description: NextRetryTime is present during a backoff.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              progress:
                description: 'Progress is for people: what the unfinished copies have
                  written.'
                type: string
              readyReplicas:
                description: ReadyReplicas counts the copies that consumers can use,
                  on nodes that are ready and not cordoned.
                format: int32
                type: integer
              replicas:
                description: Replicas is how many copies are wanted, those that waiting
                  pods have brought included.
                format: int32
                type: integer
              revision:
                description: Revision is the commit or digest that an hf or oci URL
                  was resolved to, and that every copy gets.
                type: string
              size:
                anyOf:
                - type: integer
                - type: string
                description: 'Size is the room reserved for each copy: that of the
                  spec, or else what the source says.'
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
              waitingPods:
                description: WaitingPods lists at most 100 of the pods that name the
                  claim and fit no node that has a copy, the oldest first.
                items:
                  description: WaitingPod says why a pod that names a Dataset's claim
                    has no node.
                  properties:
                    message:
                      description: Message gives the cause, and the fix if one is
                        needed.
                      type: string
                    name:
                      description: Name is left out for a pod of another namespace.
                      type: string
                    reason:
                      description: Reason is Copying, ReplicaLimitReached or NoNodeFits.
                      type: string
                    uid:
                      description: UID is the pod's.
                      type: string
                  required:
                  - message
                  - reason
                  - uid
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 63 characters, and not start with kubestow-staging-
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.startsWith('kubestow-staging-')
        - fieldPath: .spec.source
          message: 'the first ready copy has pinned the content, so url, checksum
            and unpack cannot change: make a new Dataset for a new version'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.contentDigest) || !has(self.spec.source.url)
            || !has(oldSelf.spec.source.url) || (has(self.spec.source.checksum) ==
            has(oldSelf.spec.source.checksum) && (!has(self.spec.source.checksum)
            || self.spec.source.checksum == oldSelf.spec.source.checksum) && (has(self.spec.source.unpack)
            && self.spec.source.unpack == ''Auto'') == (has(oldSelf.spec.source.unpack)
            && oldSelf.spec.source.unpack == ''Auto'') && (self.spec.source.url ==
            oldSelf.spec.source.url || (has(self.spec.source.checksum) && self.spec.source.url.startsWith(''http'')
            && self.spec.source.url.find(''^[^?]*'') == oldSelf.spec.source.url.find(''^[^?]*''))))'
        - fieldPath: .spec.source
          message: 'the first ready copy has pinned the content, so include and exclude
            cannot change: make a new Dataset for a new version'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.contentDigest) || ((has(self.spec.source.include)
            && has(oldSelf.spec.source.include) ? self.spec.source.include == oldSelf.spec.source.include
            : (!has(self.spec.source.include) || size(self.spec.source.include) ==
            0) && (!has(oldSelf.spec.source.include) || size(oldSelf.spec.source.include)
            == 0)) && (has(self.spec.source.exclude) && has(oldSelf.spec.source.exclude)
            ? self.spec.source.exclude == oldSelf.spec.source.exclude : (!has(self.spec.source.exclude)
            || size(self.spec.source.exclude) == 0) && (!has(oldSelf.spec.source.exclude)
            || size(oldSelf.spec.source.exclude) == 0)))'
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.readyReplicas
      status: {}

---
# Source: kubestow/templates/crds/kubestow.io_imports.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: imports.kubestow.io
spec:
  group: kubestow.io
  names:
    categories:
    - kubestow
    kind: Import
    listKind: ImportList
    plural: imports
    singular: import
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.claimName
      name: Claim
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.progress
      name: Progress
      type: string
    - jsonPath: .status.attempts
      name: Attempts
      type: integer
    - jsonPath: .status.nextRetryTime
      name: Next Retry
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Import fills claims, once each: those that name it in their dataSourceRef, or the one that
          it names. It retries and resumes until it is done. Whoever may create one can run a mover pod in its namespace.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ImportSpec says what to put where.
            properties:
              pod:
                description: Pod shapes the mover's pod.
                properties:
                  annotations:
                    additionalProperties:
                      description: AnnotationValue is the value of an annotation.
                      maxLength: 4096
                      type: string
                    description: Annotations are added to the pod. Keys under kubestow.io/
                      and mover.kubestow.io/ are refused.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be an annotation key, such as example.com/team
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                    - message: KubeStow sets its own annotations
                      rule: self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label or of a taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels are added to the pod. Keys under kubestow.io/
                      and mover.kubestow.io/ are refused.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key, such as example.com/team
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                    - message: KubeStow sets its own labels
                      rule: self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))
                  resources:
                    description: Resources are those of the mover's container.
                    properties:
                      limits:
                        description: Limits are the most that the container may use.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                      requests:
                        description: Requests are what the scheduler sets aside.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: requests.cpu must not be more than limits.cpu
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.cpu)
                        || !has(self.limits.cpu) || type(self.requests.cpu) == string
                        && !self.requests.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.cpu) == string && !self.limits.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.cpu) == int ? quantity(''0'').add(int(self.requests.cpu))
                        : quantity(self.requests.cpu)).isGreaterThan((type(self.limits.cpu)
                        == int ? quantity(''0'').add(int(self.limits.cpu)) : quantity(self.limits.cpu)))'
                    - message: requests.memory must not be more than limits.memory
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.memory)
                        || !has(self.limits.memory) || type(self.requests.memory)
                        == string && !self.requests.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.memory) == string && !self.limits.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.memory) == int ? quantity(''0'').add(int(self.requests.memory))
                        : quantity(self.requests.memory)).isGreaterThan((type(self.limits.memory)
                        == int ? quantity(''0'').add(int(self.limits.memory)) : quantity(self.limits.memory)))'
                    - message: requests.ephemeral-storage must not be more than limits.ephemeral-storage
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.ephemeral__dash__storage)
                        || !has(self.limits.ephemeral__dash__storage) || type(self.requests.ephemeral__dash__storage)
                        == string && !self.requests.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.ephemeral__dash__storage) == string &&
                        !self.limits.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.ephemeral__dash__storage) == int ?
                        quantity(''0'').add(int(self.requests.ephemeral__dash__storage))
                        : quantity(self.requests.ephemeral__dash__storage)).isGreaterThan((type(self.limits.ephemeral__dash__storage)
                        == int ? quantity(''0'').add(int(self.limits.ephemeral__dash__storage))
                        : quantity(self.limits.ephemeral__dash__storage)))'
                  securityContext:
                    description: |-
                      SecurityContext takes the place of the identity that KubeStow would choose: for an Import
                      or a Sync the least that can use the claim's files, and for a Dataset the user 65532.
                    properties:
                      appArmorProfile:
                        description: |-
                          appArmorProfile is the AppArmor options to use by the containers in this pod.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile loaded on the node that should be used.
                              The profile must be preconfigured on the node to work.
                              Must match the loaded name of the profile.
                              Must be set if and only if type is "Localhost".
                            type: string
                          type:
                            description: |-
                              type indicates which kind of AppArmor profile will be applied.
                              Valid options are:
                                Localhost - a profile pre-loaded on the node.
                                RuntimeDefault - the container runtime's default profile.
                                Unconfined - no AppArmor enforcement.
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        description: |-
                          A special supplemental group that applies to all containers in a pod.
                          Some volume types allow the Kubelet to change the ownership of that volume
                          to be owned by the pod:

                          1. The owning GID will be the FSGroup
                          2. The setgid bit is set (new files created in the volume will be owned by FSGroup)
                          3. The permission bits are OR'd with rw-rw----

                          If unset, the Kubelet will not modify the ownership and permissions of any volume.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        description: |-
                          fsGroupChangePolicy defines behavior of changing ownership and permission of the volume
                          before being exposed inside Pod. This field will only apply to
                          volume types which support fsGroup based ownership(and permissions).
                          It will have no effect on ephemeral volume types such as: secret, configmaps
                          and emptydir.
                          Valid values are "OnRootMismatch" and "Always". If not specified, "Always" is used.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      runAsGroup:
                        description: |-
                          The GID to run the entrypoint of the container process.
                          Uses runtime default if unset.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence
                          for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: |-
                          Indicates that the container must run as a non-root user.
                          If true, the Kubelet will validate the image at runtime to ensure that it
                          does not run as UID 0 (root) and fail to start the container if it does.
                          If unset or false, no such validation will be performed.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                        type: boolean
                      runAsUser:
                        description: |-
                          The UID to run the entrypoint of the container process.
                          Defaults to user specified in image metadata if unspecified.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence
                          for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        description: |-
                          seLinuxChangePolicy defines how the container's SELinux label is applied to all volumes used by the Pod.
                          It has no effect on nodes that do not support SELinux or to volumes does not support SELinux.
                          Valid values are "MountOption" and "Recursive".

                          "Recursive" means relabeling of all files on all Pod volumes by the container runtime.
                          This may be slow for large volumes, but allows mixing privileged and unprivileged Pods sharing the same volume on the same node.

                          "MountOption" mounts all eligible Pod volumes with `-o context` mount option.
                          This requires all Pods that share the same volume to use the same SELinux label.
                          It is not possible to share the same volume among privileged and unprivileged Pods.
                          Eligible volumes are in-tree FibreChannel and iSCSI volumes, and all CSI volumes
                          whose CSI driver announces SELinux support by setting spec.seLinuxMount: true in their
                          CSIDriver instance. Other volumes are always re-labelled recursively.

                          If not specified, "MountOption" is used.

                          This field affects only Pods that have SELinux label set, either in PodSecurityContext or in SecurityContext of all containers.

                          All Pods that use the same volume should use the same seLinuxChangePolicy, otherwise some pods can get stuck in ContainerCreating state.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      seLinuxOptions:
                        description: |-
                          The SELinux context to be applied to all containers.
                          If unspecified, the container runtime will allocate a random SELinux context for each
                          container.  May also be set in SecurityContext.  If set in
                          both SecurityContext and PodSecurityContext, the value specified in SecurityContext
                          takes precedence for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          level:
                            description: Level is SELinux level label that applies
                              to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies
                              to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies
                              to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies
                              to the container.
                            type: string
                        type: object
                      seccompProfile:
                        description: |-
                          The seccomp options to use by the containers in this pod.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile defined in a file on the node should be used.
                              The profile must be preconfigured on the node to work.
                              Must be a descending path, relative to the kubelet's configured seccomp profile location.
                              Must be set if type is "Localhost". Must NOT be set for any other type.
                            type: string
                          type:
                            description: |-
                              type indicates which kind of seccomp profile will be applied.
                              Valid options are:

                              Localhost - a profile defined in a file on the node should be used.
                              RuntimeDefault - the container runtime default profile should be used.
                              Unconfined - no profile should be applied.
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        description: |-
                          A list of groups applied to the first process run in each container, in
                          addition to the container's primary GID and fsGroup (if specified).  If
                          the SupplementalGroupsPolicy feature is enabled, the
                          supplementalGroupsPolicy field determines whether these are in addition
                          to or instead of any group memberships defined in the container image.
                          If unspecified, no additional groups are added, though group memberships
                          defined in the container image may still be used, depending on the
                          supplementalGroupsPolicy field.
                          Note that this field cannot be set when spec.os.name is windows.
                        items:
                          format: int64
                          type: integer
                        type: array
                        x-kubernetes-list-type: atomic
                      supplementalGroupsPolicy:
                        description: |-
                          Defines how supplemental groups of the first container processes are calculated.
                          Valid values are "Merge" and "Strict". If not specified, "Merge" is used.
                          (Alpha) Using the field requires the SupplementalGroupsPolicy feature gate to be enabled
                          and the container runtime must implement support for this feature.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      sysctls:
                        description: |-
                          Sysctls hold a list of namespaced sysctls used for the pod. Pods with unsupported
                          sysctls (by the container runtime) might fail to launch.
                          Note that this field cannot be set when spec.os.name is windows.
                        items:
                          description: Sysctl defines a kernel parameter to be set
                          properties:
                            name:
                              description: Name of a property to set
                              type: string
                            value:
                              description: Value of a property to set
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      windowsOptions:
                        description: |-
                          The Windows specific settings applied to all containers.
                          If unspecified, the options within a container's SecurityContext will be used.
                          If set in both SecurityContext and PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is linux.
                        properties:
                          gmsaCredentialSpec:
                            description: |-
                              GMSACredentialSpec is where the GMSA admission webhook
                              (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the
                              GMSA credential spec named by the GMSACredentialSpecName field.
                            type: string
                          gmsaCredentialSpecName:
                            description: GMSACredentialSpecName is the name of the
                              GMSA credential spec to use.
                            type: string
                          hostProcess:
                            description: |-
                              HostProcess determines if a container should be run as a 'Host Process' container.
                              All of a Pod's containers must have the same effective HostProcess value
                              (it is not allowed to have a mix of HostProcess containers and non-HostProcess containers).
                              In addition, if HostProcess is true then HostNetwork must also be set to true.
                            type: boolean
                          runAsUserName:
                            description: |-
                              The UserName in Windows to run the entrypoint of the container process.
                              Defaults to the user specified in image metadata if unspecified.
                              May also be set in PodSecurityContext. If set in both SecurityContext and
                              PodSecurityContext, the value specified in SecurityContext takes precedence.
                            type: string
                        type: object
                    type: object
                  serviceAccountName:
                    description: ServiceAccountName is for workload identity and image
                      pull secrets. The pod gets no API token.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tolerations:
                    description: Tolerations let the pod onto tainted nodes. The Profile's
                      are added after them.
                    items:
                      description: Toleration lets a pod onto nodes with a matching
                        taint.
                      properties:
                        effect:
                          description: Effect is the taint's effect. Empty matches
                            every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ""
                          type: string
                        key:
                          description: Key is the taint's key. Empty matches every
                            key.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a taint key, such as example.com/storage
                            rule: size(self) == 0 || !format.qualifiedName().validate(self).hasValue()
                        operator:
                          description: Operator is Equal (the default) or Exists.
                          enum:
                          - Equal
                          - Exists
                          - ""
                          type: string
                        tolerationSeconds:
                          description: TolerationSeconds is how long the pod stays
                            after a NoExecute taint appears. By default it stays.
                          format: int64
                          type: integer
                        value:
                          description: Value is the taint's value, for the operator
                            Equal.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: with no key, operator must be Exists
                        rule: has(self.key) && size(self.key) > 0 || has(self.operator)
                          && self.operator == 'Exists'
                      - message: with operator Exists, value must be empty
                        rule: '!has(self.value) || size(self.value) == 0 || !has(self.operator)
                          || self.operator != ''Exists'''
                      - message: with tolerationSeconds, effect must be NoExecute
                        rule: '!has(self.tolerationSeconds) || has(self.effect) &&
                          self.effect == ''NoExecute'''
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              retry:
                description: 'Retry says how long to keep trying: by default, forever.'
                properties:
                  deadline:
                    description: Deadline is how long all attempts and waits may take
                      together.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 30s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && self.matches('[1-9]')
                  initialBackoff:
                    description: InitialBackoff is the first pause. The default is
                      10s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 100ms, such as 10s or
                        1m30s
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('100ms')
                  limit:
                    description: Limit is how many times to retry after a first failure.
                      With 0 there is one attempt.
                    format: int32
                    minimum: 0
                    type: integer
                  maxBackoff:
                    description: MaxBackoff is the longest pause. The default is 6m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 100ms, such as 10s or
                        1m30s
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('100ms')
                type: object
                x-kubernetes-validations:
                - message: initialBackoff must not be more than maxBackoff
                  rule: '!has(self.initialBackoff) || !has(self.maxBackoff) || !self.initialBackoff.matches(''^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$'')
                    || !self.maxBackoff.matches(''^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$'')
                    || duration(self.initialBackoff) <= duration(self.maxBackoff)'
              source:
                description: Source says what to download. Changing it restarts a
                  running mover.
                properties:
                  checksum:
                    description: |-
                      Checksum is of the bytes as stored at the source, such as sha256:HEX. It
                      may also be sha512, sha1 or md5, the hex digits alone, or a line from sha256sum.
                      For many files it is the content digest that status shows. It is refused if it is there and empty.
                    maxLength: 512
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be sha256:, sha512:, sha1: or md5: and then 64,
                        128, 40 or 32 hex digits'
                      rule: self.matches('(?i)^[[:space:]]*((sha(2?-)?256( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{64}|(sha(2?-)?512(
                        *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{128}|(sha-?1( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{40}|(md5(
                        *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{32})([[:blank:]].*)?[[:space:]]*$')
                  exclude:
                    description: Exclude leaves out the files whose path matches one
                      of these patterns.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  include:
                    description: |-
                      Include takes only the files whose path matches one of these patterns, such as
                      *.json. As with hf download, * also matches a slash.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  s3:
                    description: S3 addresses a store that is compatible with S3.
                    properties:
                      endpoint:
                        description: Endpoint is the store's URL. The default is Amazon's.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be like https://s3.example, with no user or
                            query
                          rule: self.matches('^https?://[^/?#@[:space:]]+(/[^?#[:space:]]*)?$')
                      pathStyle:
                        description: PathStyle puts the bucket in the path, not in
                          the host name.
                        type: boolean
                      region:
                        description: Region is the bucket's. The default is that of
                          the mover's environment, or else us-east-1.
                        maxLength: 63
                        pattern: ^[A-Za-z0-9][-_A-Za-z0-9]*$
                        type: string
                    type: object
                  secretRef:
                    description: |-
                      SecretRef names a Secret in the same namespace, with credentials, ca.crt,
                      or under the key url a signed link to the same address as URL.
                    properties:
                      name:
                        description: Name is the Secret's.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  unpack:
                    description: |-
                      Unpack is None (the default) or Auto, which decompresses,
                      extracts tar and zip, and converts disk images to raw.
                    enum:
                    - None
                    - Auto
                    type: string
                  url:
                    description: |-
                      URL is http, https, s3, gs, az, hf or oci. In a bucket or on the Hugging Face Hub, a trailing
                      slash means every file under that prefix. A password or a signed link belongs in the Secret.
                      It is required, except in a Dataset that names another.
                    maxLength: 8192
                    type: string
                    x-kubernetes-validations:
                    - message: must be like https://host/file, s3://bucket/key, gs://bucket/key,
                        az://account/container/blob, hf://org/model or oci://registry/repository:tag
                      rule: self.matches('^[[:space:]]*((?i:https?)://[^/?#[:space:]]+([/?#][^[:cntrl:]]*)?|(?i:s3|gs)://[A-Za-z0-9][-._A-Za-z0-9]*(/[^[:cntrl:]]*)?|(?i:az)://[-._A-Za-z0-9]+/[^/[:cntrl:]][^[:cntrl:]]*|(?i:hf)://[-._A-Za-z0-9]+/[-._A-Za-z0-9]+([@:/][^[:cntrl:]]*)?|(?i:oci)://([^/?#@[:space:]]+/[-._/:@A-Za-z0-9]+|[-_a-z0-9]+(:[-._A-Za-z0-9]+)?(@sha[0-9]+:[0-9A-Fa-f]+)?))[[:space:]]*$')
                    - message: 'is a web page of Hugging Face: use hf://ORG/MODEL
                        for the model, or hf://ORG/MODEL/FILE for one file'
                      rule: '!self.matches(''(?i)^[[:space:]]*https?://((www[.])?huggingface|hf)[.]co(/|$)'')
                        || self.matches(''[.]co/api/|/(resolve|raw)/'')'
                    - message: has a user, password, token or signature, which the
                        role view can read; give the URL without it, and put the whole
                        link in the Secret of secretRef, under the key url
                      optionalOldSelf: true
                      reason: FieldValueForbidden
                      rule: '!self.matches(''(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)'')
                        || oldSelf.hasValue()'
                    - message: has a user, password, token or signature, which the
                        role view can read; give the URL without it, and put the whole
                        link in the Secret of secretRef, under the key url
                      reason: FieldValueForbidden
                      rule: '!self.matches(''(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)'')
                        || oldSelf.matches(''(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)'')'
                type: object
                x-kubernetes-validations:
                - fieldPath: .url
                  message: say what to download
                  reason: FieldValueRequired
                  rule: has(self.url)
                - message: s3 is only for a url that starts with s3://
                  rule: '!has(self.url) || !has(self.s3) || self.url.matches(''^[[:space:]]*(?i:s3)://'')'
                - message: the checksum of many files is their content digest, which
                    is a sha256
                  rule: '!has(self.url) || !has(self.checksum) || self.checksum.matches(''(?i)^[[:space:]]*(sha(2?-)?256(
                    *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{64}([[:blank:]].*)?[[:space:]]*$'')
                    || !self.url.matches(''^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$'')'
                - message: only one object can be unpacked, and the url is a prefix
                  rule: '!has(self.url) || !has(self.unpack) || self.unpack == ''None''
                    || !self.url.matches(''^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$'')'
                - message: 'include and exclude choose among many files, and the url
                    names one: end a prefix with a slash'
                  rule: '!has(self.url) || ((!has(self.include) || size(self.include)
                    == 0) && (!has(self.exclude) || size(self.exclude) == 0)) || self.url.matches(''^[[:space:]]*(?i:oci)://|^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$'')'
              target:
                default: {}
                description: Target cannot be changed.
                properties:
                  claimName:
                    description: |-
                      ClaimName is a PersistentVolumeClaim in the same namespace. It need not exist yet.
                      Without it, the Import fills every claim that names it in its dataSourceRef.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  overwrite:
                    description: Overwrite allows replacing data that is not this
                      Import's own partial copy.
                    type: boolean
                  path:
                    description: |-
                      Path is the file to create, or the directory for a prefix or an archive. By
                      default an object lands under its own name, and the others fill the volume.
                      A block claim has no paths.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be a relative path with no .. in it, such as disk.img
                      rule: '!self.matches(''^/|(^|/)[.][.](/|$)|[[:cntrl:]]'')'
                    - message: .kubestow and lost+found are reserved
                      rule: '!self.matches(''^([.]/+)*((?i:[.]kubestow)|lost[+]found)(/|$)'')'
                type: object
                x-kubernetes-validations:
                - message: 'target is immutable: delete the Import and create it again'
                  rule: '(has(self.claimName) && has(oldSelf.claimName) ? self.claimName
                    == oldSelf.claimName : has(self.claimName) == has(oldSelf.claimName))
                    && (has(self.path) && has(oldSelf.path) ? self.path == oldSelf.path
                    : (!has(self.path) || size(self.path) == 0) && (!has(oldSelf.path)
                    || size(oldSelf.path) == 0)) && (has(self.overwrite) && self.overwrite)
                    == (has(oldSelf.overwrite) && oldSelf.overwrite)'
            required:
            - source
            type: object
          status:
            default:
              observedGeneration: 0
            description: ImportStatus is what was last observed.
            properties:
              attempts:
                description: Attempts counts those that have begun.
                format: int32
                type: integer
              bytesDone:
                description: BytesDone counts what was downloaded and, once Ready,
                  what was written.
                format: int64
                type: integer
              bytesTotal:
                description: BytesTotal is absent while it is unknown.
                format: int64
                type: integer
              completionTime:
                description: CompletionTime is when the claim was marked as filled.
                format: date-time
                type: string
              conditions:
                description: Conditions are Ready and, while they apply, Reconciling
                  or Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              contentDigest:
                description: ContentDigest is equal for identical copies.
                type: string
              nextRetryTime:
                description: NextRetryTime is present during a backoff.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              progress:
                description: 'Progress is for people: a percentage, or a size while
                  the total is unknown.'
                type: string
              revision:
                description: Revision is the commit or digest that an hf or oci URL
                  was resolved to, and that every attempt gets.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 63 characters, to fit in an annotation
            on the claim
          rule: size(self.metadata.name) <= 63
    selectableFields:
    - jsonPath: .spec.target.claimName
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: kubestow/templates/crds/kubestow.io_nodedisks.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodedisks.kubestow.io
spec:
  group: kubestow.io
  names:
    categories:
    - kubestow
    kind: NodeDisk
    listKind: NodeDiskList
    plural: nodedisks
    singular: nodedisk
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.summary
      name: Pools
      type: string
    - jsonPath: .status.sequence
      name: Sequence
      priority: 1
      type: integer
    - jsonPath: .status.measuredAt
      name: Measured
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeDisk is one agent's latest measurement of its node's disks. It has the
          node's name and is owned by the Node. Only that node's agent writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          status:
            description: |-
              NodeDiskStatus is one report. Bytes written by pods and volumes are measured
              no later than free space, so the free space already lacks them.
            properties:
              after:
                description: After dates the measurement without a clock.
                properties:
                  pods:
                    description: Pods is a resource version of pods. The report includes
                      every byte of a pod that had ended by then.
                    maxLength: 64
                    pattern: ^[1-9][0-9]*$
                    type: string
                  survey:
                    description: Survey is a resource version of leases. It answers
                      every survey written by then.
                    maxLength: 64
                    pattern: ^[1-9][0-9]*$
                    type: string
                type: object
              datasets:
                description: Datasets lists the node's copies. While it is absent,
                  nothing is known of them.
                properties:
                  copies:
                    description: Copies are sorted by UID.
                    items:
                      description: NodeCopy is one Dataset's copy on a node.
                      properties:
                        bytes:
                          description: |-
                            Bytes is the length of a published copy's files, or the space that a partial one takes so far.
                            A copy that is being repaired also counts the files that it keeps.
                          format: int64
                          minimum: 0
                          type: integer
                        damage:
                          description: Damage says what is wrong with a copy that
                            was published, until it has been repaired.
                          type: string
                        digest:
                          description: Digest is equal for published copies with identical
                            content.
                          type: string
                        inUse:
                          description: InUse is set while a pod on the node has the
                            copy's claim.
                          type: boolean
                        list:
                          description: List is the digest of the list of files that
                            the copy offers to its peers. It comes with Tree.
                          type: string
                        problem:
                          description: Problem says why the copy cannot be used or
                            repaired, or why the agent's last step failed.
                          type: string
                        reservedBytes:
                          description: ReservedBytes is what a partial copy may grow
                            to. It is promised even while no pod writes.
                          format: int64
                          minimum: 0
                          type: integer
                        sharedBytes:
                          description: SharedBytes is the part of Bytes that takes
                            no room, as its files are stored once for several copies.
                          format: int64
                          minimum: 0
                          type: integer
                        source:
                          description: Source is a fingerprint of the source that
                            a published copy was made from.
                          type: string
                        state:
                          description: State is Partial, Filled, Published, Damaged
                            or Removing.
                          enum:
                          - Partial
                          - Filled
                          - Published
                          - Damaged
                          - Removing
                          type: string
                        tree:
                          description: |-
                            Tree is the agent's own digest of all names, kinds and contents. It is empty
                            until a copy that an earlier release made has been read.
                          type: string
                        uid:
                          description: UID is the Dataset's.
                          type: string
                        verified:
                          description: Verified is set if the files give Digest. Those
                            of an unpacked archive cannot.
                          type: boolean
                        writers:
                          description: Writers are the UIDs of the pods whose promise
                            ReservedBytes stands for.
                          items:
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - state
                      - uid
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  poolPath:
                    description: PoolPath is where the pool "data" is on the node.
                    type: string
                required:
                - poolPath
                type: object
              filesystems:
                description: Filesystems are those that contain at least one pool.
                items:
                  description: Filesystem is one budget, shared by all its pools.
                  properties:
                    capacityBytes:
                      description: CapacityBytes is the whole size.
                      format: int64
                      minimum: 0
                      type: integer
                    device:
                      description: Device identifies the filesystem within the node.
                      type: string
                    freeBytes:
                      description: FreeBytes is what an unprivileged process can still
                        write.
                      format: int64
                      minimum: 0
                      type: integer
                    inodes:
                      description: Inodes is absent on filesystems that have no fixed
                        number of them.
                      properties:
                        free:
                          description: Free is how many are unused.
                          format: int64
                          minimum: 0
                          type: integer
                        margin:
                          description: Margin is how many must stay unused.
                          format: int64
                          minimum: 0
                          type: integer
                        total:
                          description: Total is how many the filesystem has.
                          format: int64
                          minimum: 0
                          type: integer
                      required:
                      - free
                      - margin
                      - total
                      type: object
                    marginBytes:
                      description: MarginBytes is how much must stay free.
                      format: int64
                      minimum: 0
                      type: integer
                    pools:
                      description: Pools are the pools whose paths are on this filesystem.
                      items:
                        description: Pool is a named path on a node.
                        properties:
                          cap:
                            description: |-
                              Cap is present when the pool may use only a part of its filesystem. A pod
                              must then fit both.
                            properties:
                              capacityBytes:
                                description: CapacityBytes is the whole size.
                                format: int64
                                minimum: 0
                                type: integer
                              freeBytes:
                                description: FreeBytes is what an unprivileged process
                                  can still write.
                                format: int64
                                minimum: 0
                                type: integer
                              marginBytes:
                                description: MarginBytes is how much must stay free.
                                format: int64
                                minimum: 0
                                type: integer
                            required:
                            - capacityBytes
                            - freeBytes
                            - marginBytes
                            type: object
                          name:
                            description: Name is what pods call the pool.
                            type: string
                          path:
                            description: Path is where it is on the node.
                            type: string
                          storageClasses:
                            description: StorageClasses provision their volumes from
                              this pool.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        - path
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - capacityBytes
                  - device
                  - freeBytes
                  - marginBytes
                  - pools
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              images:
                description: Images is about the node's container images.
                properties:
                  device:
                    description: Device is set if they share the filesystem of other
                      pools.
                    type: string
                  filesystem:
                    description: Filesystem is set if they are on one that has no
                      pool.
                    properties:
                      capacityBytes:
                        description: CapacityBytes is the whole size.
                        format: int64
                        minimum: 0
                        type: integer
                      freeBytes:
                        description: FreeBytes is what an unprivileged process can
                          still write.
                        format: int64
                        minimum: 0
                        type: integer
                      marginBytes:
                        description: MarginBytes is how much must stay free.
                        format: int64
                        minimum: 0
                        type: integer
                    required:
                    - capacityBytes
                    - freeBytes
                    - marginBytes
                    type: object
                  unusedBytes:
                    description: UnusedBytes is the size of those that no pod uses,
                      which kubelet deletes when it needs the room.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              measuredAt:
                description: MeasuredAt is the node's own clock, for people. No decision
                  reads it.
                format: date-time
                type: string
              pods:
                description: |-
                  Pods gives the bytes written so far by pods that have a disk need, one
                  entry for each pod and pool. What is not listed counts as nothing written.
                items:
                  description: PodUsage is what one pod has written to one pool.
                  properties:
                    grownBytes:
                      description: GrownBytes is how much the pod's hostPath directories
                        have grown since the agent first saw it.
                      format: int64
                      minimum: 0
                      type: integer
                    pool:
                      description: Pool is where the bytes are. Those in the pool
                        "node" go away with the pod.
                      type: string
                    uid:
                      description: UID is the pod's.
                      type: string
                    writtenBytes:
                      description: WrittenBytes is the space they take.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - pool
                  - uid
                  - writtenBytes
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-type: atomic
              problems:
                description: Problems lists the pools that could not be measured.
                  They take no pods.
                items:
                  description: PoolProblem says why a pool is missing from a report.
                  properties:
                    message:
                      description: Message gives the cause.
                      type: string
                    pool:
                      description: Pool is the pool's name.
                      type: string
                  required:
                  - message
                  - pool
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              sequence:
                description: Sequence grows with every report, heartbeats included.
                format: int64
                minimum: 0
                type: integer
              summary:
                description: Summary gives the free space of each pool, for people.
                type: string
              volumes:
                description: Volumes gives the bytes written so far to persistent
                  volumes in pools.
                items:
                  description: VolumeUsage is what one persistent volume holds.
                  properties:
                    grownBytes:
                      description: GrownBytes is how much it has grown since the agent
                        first saw that pod as its only writer.
                      format: int64
                      minimum: 0
                      type: integer
                    name:
                      description: Name is the PersistentVolume's.
                      type: string
                    writer:
                      description: Writer is the UID of the pod that may write it,
                        if there is exactly one.
                      type: string
                    writtenBytes:
                      description: WrittenBytes is the space its files take.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - name
                  - writtenBytes
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-type: atomic
            required:
            - sequence
            type: object
        type: object
    served: true
    storage: true
    subresources: {}

---
# Source: kubestow/templates/crds/kubestow.io_ondemandsidecars.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ondemandsidecars.kubestow.io
spec:
  group: kubestow.io
  names:
    categories:
    - kubestow
    kind: OnDemandSidecar
    listKind: OnDemandSidecarList
    plural: ondemandsidecars
    singular: ondemandsidecar
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.namespace
      name: Target
      type: string
    - jsonPath: .status.demand
      name: Demand
      type: integer
    - jsonPath: .status.runningPods
      name: Running
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          OnDemandSidecar adds a container to some pods for as long as another object
          asks for it. Whoever may write one can run code in those pods.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: OnDemandSidecarSpec says what to add, where and when.
            properties:
              container:
                description: |-
                  Container is the sidecar. With restartPolicy Always it is a native one,
                  which follows the pod's init containers.
                properties:
                  args:
                    description: |-
                      Arguments to the entrypoint.
                      The container image's CMD is used if this is not provided.
                      Variable references $(VAR_NAME) are expanded using the container's environment. If a variable
                      cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced
                      to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. "$$(VAR_NAME)" will
                      produce the string literal "$(VAR_NAME)". Escaped references will never be expanded, regardless
                      of whether the variable exists or not. Cannot be updated.
                      More info: https://kubernetes.io/docs/tasks/inject-data-application/define-command-argument-container/#running-a-command-in-a-shell
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  command:
                    description: |-
                      Entrypoint array. Not executed within a shell.
                      The container image's ENTRYPOINT is used if this is not provided.
                      Variable references $(VAR_NAME) are expanded using the container's environment. If a variable
                      cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced
                      to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. "$$(VAR_NAME)" will
                      produce the string literal "$(VAR_NAME)". Escaped references will never be expanded, regardless
                      of whether the variable exists or not. Cannot be updated.
                      More info: https://kubernetes.io/docs/tasks/inject-data-application/define-command-argument-container/#running-a-command-in-a-shell
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  env:
                    description: |-
                      List of environment variables to set in the container.
                      Cannot be updated.
                    items:
                      description: EnvVar represents an environment variable present
                        in a Container.
                      properties:
                        name:
                          description: |-
                            Name of the environment variable.
                            May consist of any printable ASCII characters except '='.
                          type: string
                        value:
                          description: |-
                            Variable references $(VAR_NAME) are expanded
                            using the previously defined environment variables in the container and
                            any service environment variables. If a variable cannot be resolved,
                            the reference in the input string will be unchanged. Double $$ are reduced
                            to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                            "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                            Escaped references will never be expanded, regardless of whether the variable
                            exists or not.
                            Defaults to "".
                          type: string
                        valueFrom:
                          description: Source for the environment variable's value.
                            Cannot be used if value is not empty.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: |-
                                    The key to select from the ConfigMap's Data field.
                                    Keys in the BinaryData field are not currently propagated to container env vars.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its
                                    key must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              description: |-
                                Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath
                                    is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the
                                    specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              description: |-
                                FileKeyRef selects a key of the env file.
                                Requires the EnvFiles feature gate to be enabled.
                              properties:
                                key:
                                  description: |-
                                    The key within the env file. An invalid key will prevent the pod from starting.
                                    The keys defined within a source may consist of any printable ASCII characters except '='.
                                    During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                  type: string
                                optional:
                                  default: false
                                  description: |-
                                    Specify whether the file or its key must be defined. If the file or key
                                    does not exist, then the env var is not published.
                                    If optional is set to true and the specified key does not exist,
                                    the environment variable will not be set in the Pod's containers.

                                    If optional is set to false and the specified key does not exist,
                                    an error will be returned during Pod creation.
                                  type: boolean
                                path:
                                  description: |-
                                    The path within the volume from which to select the file.
                                    Must be relative and may not contain the '..' path or start with '..'.
                                  type: string
                                volumeName:
                                  description: The name of the volume mount containing
                                    the env file.
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              description: |-
                                Selects a resource of the container: only resources limits and requests
                                (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                              properties:
                                containerName:
                                  description: 'Container name: required for volumes,
                                    optional for env vars'
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: Specifies the output format of the
                                    exposed resources, defaults to "1"
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: 'Required: resource to select'
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's
                                namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.  Must
                                    be a valid secret key.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key
                                    must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  envFrom:
                    description: |-
                      List of sources to populate environment variables in the container.
                      The keys defined within a source may consist of any printable ASCII characters except '='.
                      When a key exists in multiple
                      sources, the value associated with the last source will take precedence.
                      Values defined by an Env with a duplicate key will take precedence.
                      Cannot be updated.
                    items:
                      description: EnvFromSource represents the source of a set of
                        ConfigMaps or Secrets
                      properties:
                        configMapRef:
                          description: The ConfigMap to select from
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the ConfigMap must be defined
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        prefix:
                          description: |-
                            Optional text to prepend to the name of each environment variable.
                            May consist of any printable ASCII characters except '='.
                          type: string
                        secretRef:
                          description: The Secret to select from
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the Secret must be defined
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  image:
                    description: |-
                      Container image name.
                      More info: https://kubernetes.io/docs/concepts/containers/images
                      This field is optional to allow higher level config management to default or override
                      container images in workload controllers like Deployments and StatefulSets.
                    type: string
                  imagePullPolicy:
                    description: |-
                      Image pull policy.
                      One of Always, Never, IfNotPresent.
                      Defaults to Always if :latest tag is specified, or IfNotPresent otherwise.
                      Cannot be updated.
                      More info: https://kubernetes.io/docs/concepts/containers/images#updating-images
                    type: string
                  lifecycle:
                    description: |-
                      Actions that the management system should take in response to container lifecycle events.
                      Cannot be updated.
                    properties:
                      postStart:
                        description: |-
                          PostStart is called immediately after a container is created. If the handler fails,
                          the container is terminated and restarted according to its restart policy.
                          Other management of the container blocks until the hook completes.
                          More info: https://kubernetes.io/docs/concepts/containers/container-lifecycle-hooks/#container-hooks
                        properties:
                          exec:
                            description: Exec specifies a command to execute in the
                              container.
                            properties:
                              command:
                                description: |-
                                  Command is the command line to execute inside the container, the working directory for the
                                  command  is root ('/') in the container's filesystem. The command is simply exec'd, it is
                                  not run inside a shell, so traditional shell instructions ('|', etc) won't work. To use
                                  a shell, you need to explicitly call out to that shell.
                                  Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          httpGet:
                            description: HTTPGet specifies an HTTP GET request to
                              perform.
                            properties:
                              host:
                                description: |-
                                  Host name to connect to, defaults to the pod IP. You probably want to set
                                  "Host" in httpHeaders instead.
                                type: string
                              httpHeaders:
                                description: Custom headers to set in the request.
                                  HTTP allows repeated headers.
                                items:
                                  description: HTTPHeader describes a custom header
                                    to be used in HTTP probes
                                  properties:
                                    name:
                                      description: |-
                                        The header field name.
                                        This will be canonicalized upon output, so case-variant names will be understood as the same header.
                                      type: string
                                    value:
                                      description: The header field value
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              path:
                                description: Path to access on the HTTP server.
                                type: string
                              port:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  Name or number of the port to access on the container.
                                  Number must be in the range 1 to 65535.
                                  Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                              protocol:
                                description: |-
                                  Protocol selects the wire protocol for the probe connection.
                                  Nil defaults to HTTP/1.1.
                                type: string
                              scheme:
                                description: |-
                                  Scheme to use for connecting to the host.
                                  Defaults to HTTP.
                                type: string
                            required:
                            - port
                            type: object
                          sleep:
                            description: Sleep represents a duration that the container
                              should sleep.
                            properties:
                              seconds:
                                description: Seconds is the number of seconds to sleep.
                                format: int64
                                type: integer
                            required:
                            - seconds
                            type: object
                          tcpSocket:
                            description: |-
                              Deprecated. TCPSocket is NOT supported as a LifecycleHandler and kept
                              for backward compatibility. There is no validation of this field and
                              lifecycle hooks will fail at runtime when it is specified.
                            properties:
                              host:
                                description: 'Optional: Host name to connect to, defaults
                                  to the pod IP.'
                                type: string
                              port:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  Number or name of the port to access on the container.
                                  Number must be in the range 1 to 65535.
                                  Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                        type: object
                      preStop:
                        description: |-
                          PreStop is called immediately before a container is terminated due to an
                          API request or management event such as liveness/startup probe failure,
                          preemption, resource contention, etc. The handler is not called if the
                          container crashes or exits. The Pod's termination grace period countdown begins before the
                          PreStop hook is executed. Regardless of the outcome of the handler, the
                          container will eventually terminate within the Pod's termination grace
                          period (unless delayed by finalizers). Other management of the container blocks until the hook completes
                          or until the termination grace period is reached.
                          More info: https://kubernetes.io/docs/concepts/containers/container-lifecycle-hooks/#container-hooks
                        properties:
                          exec:
                            description: Exec specifies a command to execute in the
                              container.
                            properties:
                              command:
                                description: |-
                                  Command is the command line to execute inside the container, the working directory for the
                                  command  is root ('/') in the container's filesystem. The command is simply exec'd, it is
                                  not run inside a shell, so traditional shell instructions ('|', etc) won't work. To use
                                  a shell, you need to explicitly call out to that shell.
                                  Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          httpGet:
                            description: HTTPGet specifies an HTTP GET request to
                              perform.
                            properties:
                              host:
                                description: |-
                                  Host name to connect to, defaults to the pod IP. You probably want to set
                                  "Host" in httpHeaders instead.
                                type: string
                              httpHeaders:
                                description: Custom headers to set in the request.
                                  HTTP allows repeated headers.
                                items:
                                  description: HTTPHeader describes a custom header
                                    to be used in HTTP probes
                                  properties:
                                    name:
                                      description: |-
                                        The header field name.
                                        This will be canonicalized upon output, so case-variant names will be understood as the same header.
                                      type: string
                                    value:
                                      description: The header field value
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              path:
                                description: Path to access on the HTTP server.
                                type: string
                              port:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  Name or number of the port to access on the container.
                                  Number must be in the range 1 to 65535.
                                  Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                              protocol:
                                description: |-
                                  Protocol selects the wire protocol for the probe connection.
                                  Nil defaults to HTTP/1.1.
                                type: string
                              scheme:
                                description: |-
                                  Scheme to use for connecting to the host.
                                  Defaults to HTTP.
                                type: string
                            required:
                            - port
                            type: object
                          sleep:
                            description: Sleep represents a duration that the container
                              should sleep.
                            properties:
                              seconds:
                                description: Seconds is the number of seconds to sleep.
                                format: int64
                                type: integer
                            required:
                            - seconds
                            type: object
                          tcpSocket:
                            description: |-
                              Deprecated. TCPSocket is NOT supported as a LifecycleHandler and kept
                              for backward compatibility. There is no validation of this field and
                              lifecycle hooks will fail at runtime when it is specified.
                            properties:
                              host:
                                description: 'Optional: Host name to connect to, defaults
                                  to the pod IP.'
                                type: string
                              port:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  Number or name of the port to access on the container.
                                  Number must be in the range 1 to 65535.
                                  Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                        type: object
                      stopSignal:
                        description: |-
                          StopSignal defines which signal will be sent to a container when it is being stopped.
                          If not specified, the default is defined by the container runtime in use.
                          StopSignal can only be set for Pods with a non-empty .spec.os.name
                        type: string
                    type: object
                  livenessProbe:
                    description: |-
                      Periodic probe of container liveness.
                      Container will be restarted if the probe fails.
                      Cannot be updated.
                      More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                    properties:
                      exec:
                        description: Exec specifies a command to execute in the container.
                        properties:
                          command:
                            description: |-
                              Command is the command line to execute inside the container, the working directory for the
                              command  is root ('/') in the container's filesystem. The command is simply exec'd, it is
                              not run inside a shell, so traditional shell instructions ('|', etc) won't work. To use
                              a shell, you need to explicitly call out to that shell.
                              Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      failureThreshold:
                        description: |-
                          Minimum consecutive failures for the probe to be considered failed after having succeeded.
                          Defaults to 3. Minimum value is 1.
                        format: int32
                        type: integer
                      grpc:
                        description: GRPC specifies a GRPC HealthCheckRequest.
                        properties:
                          mode:
                            description: |-
                              mode specifies the connection mode for the gRPC health probe.
                              Set to "TLS" to use TLS without certificate verification.
                              Set to "Plaintext" to use a plaintext (insecure) connection explicitly.
                              If not specified, the probe uses a plaintext (insecure) connection.
                            type: string
                          port:
                            description: Port number of the gRPC service. Number must
                              be in the range 1 to 65535.
                            format: int32
                            type: integer
                          service:
                            default: ""
                            description: |-
                              Service is the name of the service to place in the gRPC HealthCheckRequest
                              (see https://github.com/grpc/grpc/blob/master/doc/health-checking.md).

                              If this is not specified, the default behavior is defined by gRPC.
                            type: string
                        required:
                        - port
                        type: object
                      httpGet:
                        description: HTTPGet specifies an HTTP GET request to perform.
                        properties:
                          host:
                            description: |-
                              Host name to connect to, defaults to the pod IP. You probably want to set
                              "Host" in httpHeaders instead.
                            type: string
                          httpHeaders:
                            description: Custom headers to set in the request. HTTP
                              allows repeated headers.
                            items:
                              description: HTTPHeader describes a custom header to
                                be used in HTTP probes
                              properties:
                                name:
                                  description: |-
                                    The header field name.
                                    This will be canonicalized upon output, so case-variant names will be understood as the same header.
                                  type: string
                                value:
                                  description: The header field value
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            description: Path to access on the HTTP server.
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Name or number of the port to access on the container.
                              Number must be in the range 1 to 65535.
                              Name must be an IANA_SVC_NAME.
                            x-kubernetes-int-or-string: true
                          protocol:
                            description: |-
                              Protocol selects the wire protocol for the probe connection.
                              Nil defaults to HTTP/1.1.
                            type: string
                          scheme:
                            description: |-
                              Scheme to use for connecting to the host.
                              Defaults to HTTP.
                            type: string
                        required:
                        - port
                        type: object
                      initialDelaySeconds:
                        description: |-
                          Number of seconds after the container has started before liveness probes are initiated.
                          More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                        format: int32
                        type: integer
                      periodSeconds:
                        description: |-
                          How often (in seconds) to perform the probe.
                          Default to 10 seconds. Minimum value is 1.
                        format: int32
                        type: integer
                      successThreshold:
                        description: |-
                          Minimum consecutive successes for the probe to be considered successful after having failed.
                          Defaults to 1. Must be 1 for liveness and startup. Minimum value is 1.
                        format: int32
                        type: integer
                      tcpSocket:
                        description: TCPSocket specifies a connection to a TCP port.
                        properties:
                          host:
                            description: 'Optional: Host name to connect to, defaults
                              to the pod IP.'
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Number or name of the port to access on the container.
                              Number must be in the range 1 to 65535.
                              Name must be an IANA_SVC_NAME.
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                        type: object
                      terminationGracePeriodSeconds:
                        description: |-
                          Optional duration in seconds the pod needs to terminate gracefully upon probe failure.
                          The grace period is the duration in seconds after the processes running in the pod are sent
                          a termination signal and the time when the processes are forcibly halted with a kill signal.
                          Set this value longer than the expected cleanup time for your process.
                          If this value is nil, the pod's terminationGracePeriodSeconds will be used. Otherwise, this
                          value overrides the value provided by the pod spec.
                          Value must be non-negative integer. The value zero indicates stop immediately via
                          the kill signal (no opportunity to shut down).
                          This is a beta field and requires enabling ProbeTerminationGracePeriod feature gate.
                          Minimum value is 1. spec.terminationGracePeriodSeconds is used if unset.
                        format: int64
                        type: integer
                      timeoutSeconds:
                        description: |-
                          Number of seconds after which the probe times out.
                          Defaults to 1 second. Minimum value is 1.
                          More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                        format: int32
                        type: integer
                    type: object
                  name:
                    description: |-
                      Name of the container specified as a DNS_LABEL.
                      Each container in a pod must have a unique name (DNS_LABEL).
                      Cannot be updated.
                    type: string
                  ports:
                    description: |-
                      List of ports to expose from the container. Not specifying a port here
                      DOES NOT prevent that port from being exposed. Any port which is
                      listening on the default "0.0.0.0" address inside a container will be
                      accessible from the network.
                      Modifying this array with strategic merge patch may corrupt the data.
                      For more information See https://github.com/kubernetes/kubernetes/issues/108255.
                      Cannot be updated.
                    items:
                      description: ContainerPort represents a network port in a single
                        container.
                      properties:
                        containerPort:
                          description: |-
                            Number of port to expose on the pod's IP address.
                            This must be a valid port number, 0 < x < 65536.
                          format: int32
                          type: integer
                        hostIP:
                          description: What host IP to bind the external port to.
                          type: string
                        hostPort:
                          description: |-
                            Number of port to expose on the host.
                            If specified, this must be a valid port number, 0 < x < 65536.
                            If HostNetwork is specified, this must match ContainerPort.
                            Most containers do not need this.
                          format: int32
                          type: integer
                        name:
                          description: |-
                            If specified, this must be an IANA_SVC_NAME and unique within the pod. Each
                            named port in a pod must have a unique name. Name for the port that can be
                            referred to by services.
                          type: string
                        protocol:
                          default: TCP
                          description: |-
                            Protocol for port. Must be UDP, TCP, or SCTP.
                            Defaults to "TCP".
                          type: string
                      required:
                      - containerPort
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - containerPort
                    - protocol
                    x-kubernetes-list-type: map
                  readinessProbe:
                    description: |-
                      Periodic probe of container service readiness.
                      Container will be removed from service endpoints if the probe fails.
                      Cannot be updated.
                      More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                    properties:
                      exec:
                        description: Exec specifies a command to execute in the container.
                        properties:
                          command:
                            description: |-
                              Command is the command line to execute inside the container, the working directory for the
                              command  is root ('/') in the container's filesystem. The command is simply exec'd, it is
                              not run inside a shell, so traditional shell instructions ('|', etc) won't work. To use
                              a shell, you need to explicitly call out to that shell.
                              Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      failureThreshold:
                        description: |-
                          Minimum consecutive failures for the probe to be considered failed after having succeeded.
                          Defaults to 3. Minimum value is 1.
                        format: int32
                        type: integer
                      grpc:
                        description: GRPC specifies a GRPC HealthCheckRequest.
                        properties:
                          mode:
                            description: |-
                              mode specifies the connection mode for the gRPC health probe.
                              Set to "TLS" to use TLS without certificate verification.
                              Set to "Plaintext" to use a plaintext (insecure) connection explicitly.
                              If not specified, the probe uses a plaintext (insecure) connection.
                            type: string
                          port:
                            description: Port number of the gRPC service. Number must
                              be in the range 1 to 65535.
                            format: int32
                            type: integer
                          service:
                            default: ""
                            description: |-
                              Service is the name of the service to place in the gRPC HealthCheckRequest
                              (see https://github.com/grpc/grpc/blob/master/doc/health-checking.md).

                              If this is not specified, the default behavior is defined by gRPC.
                            type: string
                        required:
                        - port
                        type: object
                      httpGet:
                        description: HTTPGet specifies an HTTP GET request to perform.
                        properties:
                          host:
                            description: |-
                              Host name to connect to, defaults to the pod IP. You probably want to set
                              "Host" in httpHeaders instead.
                            type: string
                          httpHeaders:
                            description: Custom headers to set in the request. HTTP
                              allows repeated headers.
                            items:
                              description: HTTPHeader describes a custom header to
                                be used in HTTP probes
                              properties:
                                name:
                                  description: |-
                                    The header field name.
                                    This will be canonicalized upon output, so case-variant names will be understood as the same header.
                                  type: string
                                value:
                                  description: The header field value
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            description: Path to access on the HTTP server.
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Name or number of the port to access on the container.
                              Number must be in the range 1 to 65535.
                              Name must be an IANA_SVC_NAME.
                            x-kubernetes-int-or-string: true
                          protocol:
                            description: |-
                              Protocol selects the wire protocol for the probe connection.
                              Nil defaults to HTTP/1.1.
                            type: string
                          scheme:
                            description: |-
                              Scheme to use for connecting to the host.
                              Defaults to HTTP.
                            type: string
                        required:
                        - port
                        type: object
                      initialDelaySeconds:
                        description: |-
                          Number of seconds after the container has started before liveness probes are initiated.
                          More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                        format: int32
                        type: integer
                      periodSeconds:
                        description: |-
                          How often (in seconds) to perform the probe.
                          Default to 10 seconds. Minimum value is 1.
                        format: int32
                        type: integer
                      successThreshold:
                        description: |-
                          Minimum consecutive successes for the probe to be considered successful after having failed.
                          Defaults to 1. Must be 1 for liveness and startup. Minimum value is 1.
                        format: int32
                        type: integer
                      tcpSocket:
                        description: TCPSocket specifies a connection to a TCP port.
                        properties:
                          host:
                            description: 'Optional: Host name to connect to, defaults
                              to the pod IP.'
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Number or name of the port to access on the container.
                              Number must be in the range 1 to 65535.
                              Name must be an IANA_SVC_NAME.
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                        type: object
                      terminationGracePeriodSeconds:
                        description: |-
                          Optional duration in seconds the pod needs to terminate gracefully upon probe failure.
                          The grace period is the duration in seconds after the processes running in the pod are sent
                          a termination signal and the time when the processes are forcibly halted with a kill signal.
                          Set this value longer than the expected cleanup time for your process.
                          If this value is nil, the pod's terminationGracePeriodSeconds will be used. Otherwise, this
                          value overrides the value provided by the pod spec.
                          Value must be non-negative integer. The value zero indicates stop immediately via
                          the kill signal (no opportunity to shut down).
                          This is a beta field and requires enabling ProbeTerminationGracePeriod feature gate.
                          Minimum value is 1. spec.terminationGracePeriodSeconds is used if unset.
                        format: int64
                        type: integer
                      timeoutSeconds:
                        description: |-
                          Number of seconds after which the probe times out.
                          Defaults to 1 second. Minimum value is 1.
                          More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                        format: int32
                        type: integer
                    type: object
                  resizePolicy:
                    description: |-
                      Resources resize policy for the container.
                      This field cannot be set on ephemeral containers.
                    items:
                      description: ContainerResizePolicy represents resource resize
                        policy for the container.
                      properties:
                        resourceName:
                          description: |-
                            Name of the resource to which this resource resize policy applies.
                            Supported values: cpu, memory.
                          type: string
                        restartPolicy:
                          description: |-
                            Restart policy to apply when specified resource is resized.
                            If not specified, it defaults to NotRequired.
                          type: string
                      required:
                      - resourceName
                      - restartPolicy
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  resources:
                    description: |-
                      Compute Resources required by this container.
                      Cannot be updated.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  restartPolicy:
                    description: |-
                      RestartPolicy defines the restart behavior of individual containers in a pod.
                      This overrides the pod-level restart policy. When this field is not specified,
                      the restart behavior is defined by the Pod's restart policy and the container type.
                      Additionally, setting the RestartPolicy as "Always" for the init container will
                      have the following effect:
                      this init container will be continually restarted on
                      exit until all regular containers have terminated. Once all regular
                      containers have completed, all init containers with restartPolicy "Always"
                      will be shut down. This lifecycle differs from normal init containers and
                      is often referred to as a "sidecar" container. Although this init
                      container still starts in the init container sequence, it does not wait
                      for the container to complete before proceeding to the next init
                      container. Instead, the next init container starts immediately after this
                      init container is started, or after any startupProbe has successfully
                      completed.
                    type: string
                  restartPolicyRules:
                    description: |-
                      Represents a list of rules to be checked to determine if the
                      container should be restarted on exit. The rules are evaluated in
                      order. Once a rule matches a container exit condition, the remaining
                      rules are ignored. If no rule matches the container exit condition,
                      the Container-level restart policy determines the whether the container
                      is restarted or not. Constraints on the rules:
                      - At most 20 rules are allowed.
                      - Rules can have the same action.
                      - Identical rules are not forbidden in validations.
                      When rules are specified, container MUST set RestartPolicy explicitly
                      even it if matches the Pod's RestartPolicy.
                    items:
                      description: ContainerRestartRule describes how a container
                        exit is handled.
                      properties:
                        action:
                          description: |-
                            Specifies the action taken on a container exit if the requirements
                            are satisfied. The only possible value is "Restart" to restart the
                            container.
                          type: string
                        exitCodes:
                          description: Represents the exit codes to check on container
                            exits.
                          properties:
                            operator:
                              description: |-
                                Represents the relationship between the container exit code(s) and the
                                specified values. Possible values are:
                                - In: the requirement is satisfied if the container exit code is in the
                                  set of specified values.
                                - NotIn: the requirement is satisfied if the container exit code is
                                  not in the set of specified values.
                              type: string
                            values:
                              description: |-
                                Specifies the set of values to check for container exit codes.
                                At most 255 elements are allowed.
                              items:
                                format: int32
                                type: integer
                              type: array
                              x-kubernetes-list-type: set
                          required:
                          - operator
                          type: object
                      required:
                      - action
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  securityContext:
                    description: |-
                      SecurityContext defines the security options the container should be run with.
                      If set, the fields of SecurityContext override the equivalent fields of PodSecurityContext.
                      More info: https://kubernetes.io/docs/tasks/configure-pod-container/security-context/
                    properties:
                      allowPrivilegeEscalation:
                        description: |-
                          AllowPrivilegeEscalation controls whether a process can gain more
                          privileges than its parent process. This bool directly controls if
                          the no_new_privs flag will be set on the container process.
                          AllowPrivilegeEscalation is true always when the container is:
                          1) run as Privileged
                          2) has CAP_SYS_ADMIN
                          Note that this field cannot be set when spec.os.name is windows.
                        type: boolean
                      appArmorProfile:
                        description: |-
                          appArmorProfile is the AppArmor options to use by this container. If set, this profile
                          overrides the pod's appArmorProfile.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile loaded on the node that should be used.
                              The profile must be preconfigured on the node to work.
                              Must match the loaded name of the profile.
                              Must be set if and only if type is "Localhost".
                            type: string
                          type:
                            description: |-
                              type indicates which kind of AppArmor profile will be applied.
                              Valid options are:
                                Localhost - a profile pre-loaded on the node.
                                RuntimeDefault - the container runtime's default profile.
                                Unconfined - no AppArmor enforcement.
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        description: |-
                          The capabilities to add/drop when running containers.
                          Defaults to the default set of capabilities granted by the container runtime.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          add:
                            description: Added capabilities
                            items:
                              description: Capability represent POSIX capabilities
                                type
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          drop:
                            description: Removed capabilities
                            items:
                              description: Capability represent POSIX capabilities
                                type
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      privileged:
                        description: |-
                          Run container in privileged mode.
                          Processes in privileged containers are essentially equivalent to root on the host.
                          Defaults to false.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: boolean
                      procMount:
                        description: |-
                          procMount denotes the type of proc mount to use for the containers.
                          The default value is Default which uses the container runtime defaults for
                          readonly paths and masked paths.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      readOnlyRootFilesystem:
                        description: |-
                          Whether this container has a read-only root filesystem.
                          Default is false.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: boolean
                      runAsGroup:
                        description: |-
                          The GID to run the entrypoint of the container process.
                          Uses runtime default if unset.
                          May also be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: |-
                          Indicates that the container must run as a non-root user.
                          If true, the Kubelet will validate the image at runtime to ensure that it
                          does not run as UID 0 (root) and fail to start the container if it does.
                          If unset or false, no such validation will be performed.
                          May also be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                        type: boolean
                      runAsUser:
                        description: |-
                          The UID to run the entrypoint of the container process.
                          Defaults to user specified in image metadata if unspecified.
                          May also be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      seLinuxOptions:
                        description: |-
                          The SELinux context to be applied to the container.
                          If unspecified, the container runtime will allocate a random SELinux context for each
                          container.  May also be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          level:
                            description: Level is SELinux level label that applies
                              to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies
                              to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies
                              to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies
                              to the container.
                            type: string
                        type: object
                      seccompProfile:
                        description: |-
                          The seccomp options to use by this container. If seccomp options are
                          provided at both the pod & container level, the container options
                          override the pod options.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile defined in a file on the node should be used.
                              The profile must be preconfigured on the node to work.
                              Must be a descending path, relative to the kubelet's configured seccomp profile location.
                              Must be set if type is "Localhost". Must NOT be set for any other type.
                            type: string
                          type:
                            description: |-
                              type indicates which kind of seccomp profile will be applied.
                              Valid options are:

                              Localhost - a profile defined in a file on the node should be used.
                              RuntimeDefault - the container runtime default profile should be used.
                              Unconfined - no profile should be applied.
                            type: string
                        required:
                        - type
                        type: object
                      windowsOptions:
                        description: |-
                          The Windows specific settings applied to all containers.
                          If unspecified, the options from the PodSecurityContext will be used.
                          If set in both SecurityContext and PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is linux.
                        properties:
                          gmsaCredentialSpec:
                            description: |-
                              GMSACredentialSpec is where the GMSA admission webhook
                              (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the
                              GMSA credential spec named by the GMSACredentialSpecName field.
                            type: string
                          gmsaCredentialSpecName:
                            description: GMSACredentialSpecName is the name of the
                              GMSA credential spec to use.
                            type: string
                          hostProcess:
                            description: |-
                              HostProcess determines if a container should be run as a 'Host Process' container.
                              All of a Pod's containers must have the same effective HostProcess value
                              (it is not allowed to have a mix of HostProcess containers and non-HostProcess containers).
                              In addition, if HostProcess is true then HostNetwork must also be set to true.
                            type: boolean
                          runAsUserName:
                            description: |-
                              The UserName in Windows to run the entrypoint of the container process.
                              Defaults to the user specified in image metadata if unspecified.
                              May also be set in PodSecurityContext. If set in both SecurityContext and
                              PodSecurityContext, the value specified in SecurityContext takes precedence.
                            type: string
                        type: object
                    type: object
                  startupProbe:
                    description: |-
                      StartupProbe indicates that the Pod has successfully initialized.
                      If specified, no other probes are executed until this completes successfully.
                      If this probe fails, the Pod will be restarted, just as if the livenessProbe failed.
                      This can be used to provide different probe parameters at the beginning of a Pod's lifecycle,
                      when it might take a long time to load data or warm a cache, than during steady-state operation.
                      This cannot be updated.
                      More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                    properties:
                      exec:
                        description: Exec specifies a command to execute in the container.
                        properties:
                          command:
                            description: |-
                              Command is the command line to execute inside the container, the working directory for the
                              command  is root ('/') in the container's filesystem. The command is simply exec'd, it is
                              not run inside a shell, so traditional shell instructions ('|', etc) won't work. To use
                              a shell, you need to explicitly call out to that shell.
                              Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      failureThreshold:
                        description: |-
                          Minimum consecutive failures for the probe to be considered failed after having succeeded.
                          Defaults to 3. Minimum value is 1.
                        format: int32
                        type: integer
                      grpc:
                        description: GRPC specifies a GRPC HealthCheckRequest.
                        properties:
                          mode:
                            description: |-
                              mode specifies the connection mode for the gRPC health probe.
                              Set to "TLS" to use TLS without certificate verification.
                              Set to "Plaintext" to use a plaintext (insecure) connection explicitly.
                              If not specified, the probe uses a plaintext (insecure) connection.
                            type: string
                          port:
                            description: Port number of the gRPC service. Number must
                              be in the range 1 to 65535.
                            format: int32
                            type: integer
                          service:
                            default: ""
                            description: |-
                              Service is the name of the service to place in the gRPC HealthCheckRequest
                              (see https://github.com/grpc/grpc/blob/master/doc/health-checking.md).

                              If this is not specified, the default behavior is defined by gRPC.
                            type: string
                        required:
                        - port
                        type: object
                      httpGet:
                        description: HTTPGet specifies an HTTP GET request to perform.
                        properties:
                          host:
                            description: |-
                              Host name to connect to, defaults to the pod IP. You probably want to set
                              "Host" in httpHeaders instead.
                            type: string
                          httpHeaders:
                            description: Custom headers to set in the request. HTTP
                              allows repeated headers.
                            items:
                              description: HTTPHeader describes a custom header to
                                be used in HTTP probes
                              properties:
                                name:
                                  description: |-
                                    The header field name.
                                    This will be canonicalized upon output, so case-variant names will be understood as the same header.
                                  type: string
                                value:
                                  description: The header field value
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            description: Path to access on the HTTP server.
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Name or number of the port to access on the container.
                              Number must be in the range 1 to 65535.
                              Name must be an IANA_SVC_NAME.
                            x-kubernetes-int-or-string: true
                          protocol:
                            description: |-
                              Protocol selects the wire protocol for the probe connection.
                              Nil defaults to HTTP/1.1.
                            type: string
                          scheme:
                            description: |-
                              Scheme to use for connecting to the host.
                              Defaults to HTTP.
                            type: string
                        required:
                        - port
                        type: object
                      initialDelaySeconds:
                        description: |-
                          Number of seconds after the container has started before liveness probes are initiated.
                          More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                        format: int32
                        type: integer
                      periodSeconds:
                        description: |-
                          How often (in seconds) to perform the probe.
                          Default to 10 seconds. Minimum value is 1.
                        format: int32
                        type: integer
                      successThreshold:
                        description: |-
                          Minimum consecutive successes for the probe to be considered successful after having failed.
                          Defaults to 1. Must be 1 for liveness and startup. Minimum value is 1.
                        format: int32
                        type: integer
                      tcpSocket:
                        description: TCPSocket specifies a connection to a TCP port.
                        properties:
                          host:
                            description: 'Optional: Host name to connect to, defaults
                              to the pod IP.'
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Number or name of the port to access on the container.
                              Number must be in the range 1 to 65535.
                              Name must be an IANA_SVC_NAME.
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                        type: object
                      terminationGracePeriodSeconds:
                        description: |-
                          Optional duration in seconds the pod needs to terminate gracefully upon probe failure.
                          The grace period is the duration in seconds after the processes running in the pod are sent
                          a termination signal and the time when the processes are forcibly halted with a kill signal.
                          Set this value longer than the expected cleanup time for your process.
                          If this value is nil, the pod's terminationGracePeriodSeconds will be used. Otherwise, this
                          value overrides the value provided by the pod spec.
                          Value must be non-negative integer. The value zero indicates stop immediately via
                          the kill signal (no opportunity to shut down).
                          This is a beta field and requires enabling ProbeTerminationGracePeriod feature gate.
                          Minimum value is 1. spec.terminationGracePeriodSeconds is used if unset.
                        format: int64
                        type: integer
                      timeoutSeconds:
                        description: |-
                          Number of seconds after which the probe times out.
                          Defaults to 1 second. Minimum value is 1.
                          More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                        format: int32
                        type: integer
                    type: object
                  stdin:
                    description: |-
                      Whether this container should allocate a buffer for stdin in the container runtime. If this
                      is not set, reads from stdin in the container will always result in EOF.
                      Default is false.
                    type: boolean
                  stdinOnce:
                    description: |-
                      Whether the container runtime should close the stdin channel after it has been opened by
                      a single attach. When stdin is true the stdin stream will remain open across multiple attach
                      sessions. If stdinOnce is set to true, stdin is opened on container start, is empty until the
                      first client attaches to stdin, and then remains open and accepts data until the client disconnects,
                      at which time stdin is closed and remains closed until the container is restarted. If this
                      flag is false, a container processes that reads from stdin will never receive an EOF.
                      Default is false
                    type: boolean
                  terminationMessagePath:
                    description: |-
                      Optional: Path at which the file to which the container's termination message
                      will be written is mounted into the container's filesystem.
                      Message written is intended to be brief final status, such as an assertion failure message.
                      Will be truncated by the node if greater than 4096 bytes. The total message length across
                      all containers will be limited to 12kb.
                      Defaults to /dev/termination-log.
                      Cannot be updated.
                    type: string
                  terminationMessagePolicy:
                    description: |-
                      Indicate how the termination message should be populated. File will use the contents of
                      terminationMessagePath to populate the container status message on both success and failure.
                      FallbackToLogsOnError will use the last chunk of container log output if the termination
                      message file is empty and the container exited with an error.
                      The log output is limited to 2048 bytes or 80 lines, whichever is smaller.
                      Defaults to File.
                      Cannot be updated.
                    type: string
                  tty:
                    description: |-
                      Whether this container should allocate a TTY for itself, also requires 'stdin' to be true.
                      Default is false.
                    type: boolean
                  volumeDevices:
                    description: volumeDevices is the list of block devices to be
                      used by the container.
                    items:
                      description: volumeDevice describes a mapping of a raw block
                        device within a container.
                      properties:
                        devicePath:
                          description: devicePath is the path inside of the container
                            that the device will be mapped to.
                          type: string
                        name:
                          description: name must match the name of a persistentVolumeClaim
                            in the pod
                          type: string
                      required:
                      - devicePath
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - devicePath
                    x-kubernetes-list-type: map
                  volumeMounts:
                    description: |-
                      Pod volumes to mount into the container's filesystem.
                      Cannot be updated.
                    items:
                      description: VolumeMount describes a mounting of a Volume within
                        a container.
                      properties:
                        bindMountOptions:
                          description: |-
                            bindMountOptions is the list of additional bind mount options to apply when
                            mounting this volume into the container. Allowed values are noexec,
                            nodev, and nosuid. These are Linux mount options and have no effect on
                            Windows nodes.
                            This field is not supported with image volumes.
                            This is an alpha field and requires enabling the VolumeBindMountOptions feature gate.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: set
                        mountPath:
                          description: Path within the container at which the volume
                            should be mounted.
                          type: string
                        mountPropagation:
                          description: |-
                            mountPropagation determines how mounts are propagated from the host
                            to container and the other way around.
                            When not set, MountPropagationNone is used.
                            This field is beta in 1.10.
                            When RecursiveReadOnly is set to IfPossible or to Enabled, MountPropagation must be None or unspecified
                            (which defaults to None).
                          type: string
                        name:
                          description: This must match the Name of a Volume.
                          type: string
                        readOnly:
                          description: |-
                            Mounted read-only if true, read-write otherwise (false or unspecified).
                            Defaults to false.
                          type: boolean
                        recursiveReadOnly:
                          description: |-
                            RecursiveReadOnly specifies whether read-only mounts should be handled
                            recursively.

                            If ReadOnly is false, this field has no meaning and must be unspecified.

                            If ReadOnly is true, and this field is set to Disabled, the mount is not made
                            recursively read-only.  If this field is set to IfPossible, the mount is made
                            recursively read-only, if it is supported by the container runtime.  If this
                            field is set to Enabled, the mount is made recursively read-only if it is
                            supported by the container runtime, otherwise the pod will not be started and
                            an error will be generated to indicate the reason.

                            If this field is set to IfPossible or Enabled, MountPropagation must be set to
                            None (or be unspecified, which defaults to None).

                            If this field is not specified, it is treated as an equivalent of Disabled.
                          type: string
                        subPath:
                          description: |-
                            Path within the volume from which the container's volume should be mounted.
                            Defaults to "" (volume's root).
                          type: string
                        subPathExpr:
                          description: |-
                            Expanded path within the volume from which the container's volume should be mounted.
                            Behaves similarly to SubPath but environment variable references $(VAR_NAME) are expanded using the container's environment.
                            Defaults to "" (volume's root).
                            SubPathExpr and SubPath are mutually exclusive.
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - mountPath
                    x-kubernetes-list-type: map
                  workingDir:
                    description: |-
                      Container's working directory.
                      If not specified, the container runtime's default will be used, which
                      might be configured in the container image.
                      Cannot be updated.
                    type: string
                required:
                - name
                type: object
              demand:
                description: Demand names the objects that ask for the sidecar.
                properties:
                  apiVersion:
                    description: APIVersion is the kind's group and version, such
                      as storage.example/v1.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  kind:
                    description: Kind need not be installed yet.
                    maxLength: 63
                    pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                  when:
                    description: |-
                      When is a CEL expression that is true for an object that asks. It sees
                      object.spec and object.metadata's name, namespace, labels and annotations.
                      Without it, every object of the kind asks.
                    maxLength: 4096
                    type: string
                required:
                - apiVersion
                - kind
                type: object
                x-kubernetes-validations:
                - message: KubeStow never reads Secrets; use another kind
                  rule: self.apiVersion != 'v1' || self.kind != 'Secret'
              removeAfter:
                default: 5m
                description: RemoveAfter is how long demand must stay at zero before
                  the sidecar is removed.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 30s, 5m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
              target:
                description: Target selects the pods that get the sidecar.
                properties:
                  namespace:
                    description: 'Namespace must have the label kubestow.io/sidecars:
                      enabled.'
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  selector:
                    description: |-
                      Selector matches the labels of pods, and so of workloads' pod templates.
                      An empty one matches every pod.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - namespace
                - selector
                type: object
              volumes:
                description: Volumes are added along with it. It may also mount the
                  pod's own.
                items:
                  description: Volume represents a named volume in a pod that may
                    be accessed by any container in the pod.
                  properties:
                    awsElasticBlockStore:
                      description: |-
                        awsElasticBlockStore represents an AWS Disk resource that is attached to a
                        kubelet's host machine and then exposed to the pod.
                        Deprecated: AWSElasticBlockStore is deprecated. All operations for the in-tree
                        awsElasticBlockStore type are redirected to the ebs.csi.aws.com CSI driver.
                        More info: https://kubernetes.io/docs/concepts/storage/volumes#awselasticblockstore
                      properties:
                        fsType:
                          description: |-
                            fsType is the filesystem type of the volume that you want to mount.
                            Tip: Ensure that the filesystem type is supported by the host operating system.
                            Examples: "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#awselasticblockstore
                          type: string
                        partition:
                          description: |-
                            partition is the partition in the volume that you want to mount.
                            If omitted, the default is to mount by volume name.
                            Examples: For volume /dev/sda1, you specify the partition as "1".
                            Similarly, the volume partition for /dev/sda is "0" (or you can leave the property empty).
                          format: int32
                          type: integer
                        readOnly:
                          description: |-
                            readOnly value true will force the readOnly setting in VolumeMounts.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#awselasticblockstore
                          type: boolean
                        volumeID:
                          description: |-
                            volumeID is unique ID of the persistent disk resource in AWS (Amazon EBS volume).
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#awselasticblockstore
                          type: string
                      required:
                      - volumeID
                      type: object
                    azureDisk:
                      description: |-
                        azureDisk represents an Azure Data Disk mount on the host and bind mount to the pod.
                        Deprecated: AzureDisk is deprecated. All operations for the in-tree azureDisk type
                        are redirected to the disk.csi.azure.com CSI driver.
                      properties:
                        cachingMode:
                          description: 'cachingMode is the Host Caching mode: None,
                            Read Only, Read Write.'
                          type: string
                        diskName:
                          description: diskName is the Name of the data disk in the
                            blob storage
                          type: string
                        diskURI:
                          description: diskURI is the URI of data disk in the blob
                            storage
                          type: string
                        fsType:
                          default: ext4
                          description: |-
                            fsType is Filesystem type to mount.
                            Must be a filesystem type supported by the host operating system.
                            Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                          type: string
                        kind:
                          description: 'kind expected values are Shared: multiple
                            blob disks per storage account  Dedicated: single blob
                            disk per storage account  Managed: azure managed data
                            disk (only in managed availability set). defaults to shared'
                          type: string
                        readOnly:
                          default: false
                          description: |-
                            readOnly Defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                          type: boolean
                      required:
                      - diskName
                      - diskURI
                      type: object
                    azureFile:
                      description: |-
                        azureFile represents an Azure File Service mount on the host and bind mount to the pod.
                        Deprecated: AzureFile is deprecated. All operations for the in-tree azureFile type
                        are redirected to the file.csi.azure.com CSI driver.
                      properties:
                        readOnly:
                          description: |-
                            readOnly defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                          type: boolean
                        secretName:
                          description: secretName is the  name of secret that contains
                            Azure Storage Account Name and Key
                          type: string
                        shareName:
                          description: shareName is the azure share Name
                          type: string
                      required:
                      - secretName
                      - shareName
                      type: object
                    cephfs:
                      description: |-
                        cephFS represents a Ceph FS mount on the host that shares a pod's lifetime.
                        Deprecated: CephFS is deprecated and the in-tree cephfs type is no longer supported.
                      properties:
                        monitors:
                          description: |-
                            monitors is Required: Monitors is a collection of Ceph monitors
                            More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        path:
                          description: 'path is Optional: Used as the mounted root,
                            rather than the full Ceph tree, default is /'
                          type: string
                        readOnly:
                          description: |-
                            readOnly is Optional: Defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                            More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                          type: boolean
                        secretFile:
                          description: |-
                            secretFile is Optional: SecretFile is the path to key ring for User, default is /etc/ceph/user.secret
                            More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                          type: string
                        secretRef:
                          description: |-
                            secretRef is Optional: SecretRef is reference to the authentication secret for User, default is empty.
                            More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        user:
                          description: |-
                            user is optional: User is the rados user name, default is admin
                            More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                          type: string
                      required:
                      - monitors
                      type: object
                    cinder:
                      description: |-
                        cinder represents a cinder volume attached and mounted on kubelets host machine.
                        Deprecated: Cinder is deprecated. All operations for the in-tree cinder type
                        are redirected to the cinder.csi.openstack.org CSI driver.
                        More info: https://examples.k8s.io/mysql-cinder-pd/README.md
                      properties:
                        fsType:
                          description: |-
                            fsType is the filesystem type to mount.
                            Must be a filesystem type supported by the host operating system.
                            Examples: "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                            More info: https://examples.k8s.io/mysql-cinder-pd/README.md
                          type: string
                        readOnly:
                          description: |-
                            readOnly defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                            More info: https://examples.k8s.io/mysql-cinder-pd/README.md
                          type: boolean
                        secretRef:
                          description: |-
                            secretRef is optional: points to a secret object containing parameters used to connect
                            to OpenStack.
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        volumeID:
                          description: |-
                            volumeID used to identify the volume in cinder.
                            More info: https://examples.k8s.io/mysql-cinder-pd/README.md
                          type: string
                      required:
                      - volumeID
                      type: object
                    configMap:
                      description: configMap represents a configMap that should populate
                        this volume
                      properties:
                        defaultMode:
                          description: |-
                            defaultMode is optional: mode bits used to set permissions on created files by default.
                            Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                            Defaults to 0644.
                            Directories within the path are not affected by this setting.
                            This might be in conflict with other options that affect the file
                            mode, like fsGroup, and the result can be other mode bits set.
                          format: int32
                          type: integer
                        defaultUser:
                          description: |-
                            defaultUser is Optional: The owner UID of the created files by default.
                            The defaultUser field is only used as a fallback when the item-level user field is unset.
                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                          format: int64
                          type: integer
                        items:
                          description: |-
                            items if unspecified, each key-value pair in the Data field of the referenced
                            ConfigMap will be projected into the volume as a file whose name is the
                            key and content is the value. If specified, the listed keys will be
                            projected into the specified paths, and unlisted keys will not be
                            present. If a key is specified which is not present in the ConfigMap,
                            the volume setup will error unless it is marked optional. Paths must be
                            relative and may not contain the '..' path or start with '..'.
                          items:
                            description: Maps a string key to a path within a volume.
                            properties:
                              key:
                                description: key is the key to project.
                                type: string
                              mode:
                                description: |-
                                  mode is Optional: mode bits used to set permissions on this file.
                                  Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                  YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                  If not specified, the volume defaultMode will be used.
                                  This might be in conflict with other options that affect the file
                                  mode, like fsGroup, and the result can be other mode bits set.
                                format: int32
                                type: integer
                              path:
                                description: |-
                                  path is the relative path of the file to map the key to.
                                  May not be an absolute path.
                                  May not contain the path element '..'.
                                  May not start with the string '..'.
                                type: string
                              user:
                                description: |-
                                  user is Optional: The owner UID of the created file.
                                  If specified, the item-level user field takes precedence over defaultUser.
                                  (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                format: int64
                                type: integer
                            required:
                            - key
                            - path
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                        optional:
                          description: optional specify whether the ConfigMap or its
                            keys must be defined
                          type: boolean
                      type: object
                      x-kubernetes-map-type: atomic
                    csi:
                      description: csi (Container Storage Interface) represents ephemeral
                        storage that is handled by certain external CSI drivers.
                      properties:
                        driver:
                          description: |-
                            driver is the name of the CSI driver that handles this volume.
                            Consult with your admin for the correct name as registered in the cluster.
                          type: string
                        fsType:
                          description: |-
                            fsType to mount. Ex. "ext4", "xfs", "ntfs".
                            If not provided, the empty value is passed to the associated CSI driver
                            which will determine the default filesystem to apply.
                          type: string
                        nodePublishSecretRef:
                          description: |-
                            nodePublishSecretRef is a reference to the secret object containing
                            sensitive information to pass to the CSI driver to complete the CSI
                            NodePublishVolume and NodeUnpublishVolume calls.
                            This field is optional, and  may be empty if no secret is required. If the
                            secret object contains more than one secret, all secret references are passed.
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        readOnly:
                          description: |-
                            readOnly specifies a read-only configuration for the volume.
                            Defaults to false (read/write).
                          type: boolean
                        volumeAttributes:
                          additionalProperties:
                            type: string
                          description: |-
                            volumeAttributes stores driver-specific properties that are passed to the CSI
                            driver. Consult your driver's documentation for supported values.
                          type: object
                      required:
                      - driver
                      type: object
                    downwardAPI:
                      description: downwardAPI represents downward API about the pod
                        that should populate this volume
                      properties:
                        defaultMode:
                          description: |-
                            Optional: mode bits to use on created files by default. Must be a
                            Optional: mode bits used to set permissions on created files by default.
                            Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                            Defaults to 0644.
                            Directories within the path are not affected by this setting.
                            This might be in conflict with other options that affect the file
                            mode, like fsGroup, and the result can be other mode bits set.
                          format: int32
                          type: integer
                        defaultUser:
                          description: |-
                            defaultUser is Optional: The owner UID of the created files by default.
                            The defaultUser field is only used as a fallback when the item-level user field is unset.
                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                          format: int64
                          type: integer
                        items:
                          description: Items is a list of downward API volume file
                          items:
                            description: DownwardAPIVolumeFile represents information
                              to create the file containing the pod field
                            properties:
                              fieldRef:
                                description: 'Required: Selects a field of the pod:
                                  only annotations, labels, name, namespace and uid
                                  are supported.'
                                properties:
                                  apiVersion:
                                    description: Version of the schema the FieldPath
                                      is written in terms of, defaults to "v1".
                                    type: string
                                  fieldPath:
                                    description: Path of the field to select in the
                                      specified API version.
                                    type: string
                                required:
                                - fieldPath
                                type: object
                                x-kubernetes-map-type: atomic
                              mode:
                                description: |-
                                  Optional: mode bits used to set permissions on this file, must be an octal value
                                  between 0000 and 0777 or a decimal value between 0 and 511.
                                  YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                  If not specified, the volume defaultMode will be used.
                                  This might be in conflict with other options that affect the file
                                  mode, like fsGroup, and the result can be other mode bits set.
                                format: int32
                                type: integer
                              path:
                                description: 'Required: Path is  the relative path
                                  name of the file to be created. Must not be absolute
                                  or contain the ''..'' path. Must be utf-8 encoded.
                                  The first item of the relative path must not start
                                  with ''..'''
                                type: string
                              resourceFieldRef:
                                description: |-
                                  Selects a resource of the container: only resources limits and requests
                                  (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported.
                                properties:
                                  containerName:
                                    description: 'Container name: required for volumes,
                                      optional for env vars'
                                    type: string
                                  divisor:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Specifies the output format of the
                                      exposed resources, defaults to "1"
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  resource:
                                    description: 'Required: resource to select'
                                    type: string
                                required:
                                - resource
                                type: object
                                x-kubernetes-map-type: atomic
                              user:
                                description: |-
                                  user is Optional: The owner UID of the created file.
                                  If specified, the item-level user field takes precedence over defaultUser.
                                  (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                format: int64
                                type: integer
                            required:
                            - path
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    emptyDir:
                      description: |-
                        emptyDir represents a temporary directory that shares a pod's lifetime.
                        More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                      properties:
                        medium:
                          description: |-
                            medium represents what type of storage medium should back this directory.
                            The default is "" which means to use the node's default medium.
                            Must be an empty string (default) or Memory.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                          type: string
                        mode:
                          description: |-
                            mode specifies the permission bits for the emptyDir directory, in numeric
                            notation (e.g., 0755, 01777). Must be a value between 0000 and 01777.
                            If not specified, defaults to 0777.
                            This might be in conflict with other options that affect the file
                            mode, like fsGroup. If fsGroup is specified, the fsGroup permissions
                            will override the mode specified here.
                            This field has no effect on Windows.
                            This field is alpha and requires EmptyDirVolumeMode featuregate to be enabled.
                          format: int32
                          type: integer
                        sizeLimit:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            sizeLimit is the total amount of local storage required for this EmptyDir volume.
                            The size limit is also applicable for memory medium.
                            The maximum usage on memory medium EmptyDir would be the minimum value between
                            the SizeLimit specified here and the sum of memory limits of all containers in a pod.
                            The default is nil which means that the limit is undefined.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      type: object
                    ephemeral:
                      description: |-
                        ephemeral represents a volume that is handled by a cluster storage driver.
                        The volume's lifecycle is tied to the pod that defines it - it will be created before the pod starts,
                        and deleted when the pod is removed.

                        Use this if:
                        a) the volume is only needed while the pod runs,
                        b) features of normal volumes like restoring from snapshot or capacity
                           tracking are needed,
                        c) the storage driver is specified through a storage class, and
                        d) the storage driver supports dynamic volume provisioning through
                           a PersistentVolumeClaim (see EphemeralVolumeSource for more
                           information on the connection between this volume type
                           and PersistentVolumeClaim).

                        Use PersistentVolumeClaim or one of the vendor-specific
                        APIs for volumes that persist for longer than the lifecycle
                        of an individual pod.

                        Use CSI for light-weight local ephemeral volumes if the CSI driver is meant to
                        be used that way - see the documentation of the driver for
                        more information.

                        A pod can use both types of ephemeral volumes and
                        persistent volumes at the same time.
                      properties:
                        volumeClaimTemplate:
                          description: |-
                            Will be used to create a stand-alone PVC to provision the volume.
                            The pod in which this EphemeralVolumeSource is embedded will be the
                            owner of the PVC, i.e. the PVC will be deleted together with the
                            pod.  The name of the PVC will be `<pod name>-<volume name>` where
                            `<volume name>` is the name from the `PodSpec.Volumes` array
                            entry. Pod validation will reject the pod if the concatenated name
                            is not valid for a PVC (for example, too long).

                            An existing PVC with that name that is not owned by the pod
                            will *not* be used for the pod to avoid using an unrelated
                            volume by mistake. Starting the pod is then blocked until
                            the unrelated PVC is removed. If such a pre-created PVC is
                            meant to be used by the pod, the PVC has to updated with an
                            owner reference to the pod once the pod exists. Normally
                            this should not be necessary, but it may be useful when
                            manually reconstructing a broken cluster.

                            This field is read-only and no changes will be made by Kubernetes
                            to the PVC after it has been created.

                            Required, must not be nil.
                          properties:
                            metadata:
                              description: |-
                                May contain labels and annotations that will be copied into the PVC
                                when creating it. No other fields are allowed and will be rejected during
                                validation.
                              type: object
                            spec:
                              description: |-
                                The specification for the PersistentVolumeClaim. The entire content is
                                copied unchanged into the PVC that gets created from this
                                template. The same fields as in a PersistentVolumeClaim
                                are also valid here.
                              properties:
                                accessModes:
                                  description: |-
                                    accessModes contains the desired access modes the volume should have.
                                    More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#access-modes-1
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                dataSource:
                                  description: |-
                                    dataSource field can be used to specify either:
                                    * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot)
                                    * An existing PVC (PersistentVolumeClaim)
                                    If the provisioner or an external controller can support the specified data source,
                                    it will create a new volume based on the contents of the specified data source.
                                    dataSource contents will be copied to dataSourceRef, and dataSourceRef contents will be
                                    copied to dataSource when dataSourceRef.namespace is not specified.
                                    If the namespace is specified, then dataSourceRef will not be copied to dataSource.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup is the group for the resource being referenced.
                                        If APIGroup is not specified, the specified Kind must be in the core API group.
                                        For any other third-party types, APIGroup is required.
                                      type: string
                                    kind:
                                      description: Kind is the type of resource being
                                        referenced
                                      type: string
                                    name:
                                      description: Name is the name of resource being
                                        referenced
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                dataSourceRef:
                                  description: |-
                                    dataSourceRef specifies the object from which to populate the volume with data, if a non-empty
                                    volume is desired. This may be any object from a non-empty API group (non
                                    core object) or a PersistentVolumeClaim object.
                                    When this field is specified, volume binding will only succeed if the type of
                                    the specified object matches some installed volume populator or dynamic
                                    provisioner.
                                    This field will replace the functionality of the dataSource field and as such
                                    if both fields are non-empty, they must have the same value. For backwards
                                    compatibility, when namespace isn't specified in dataSourceRef,
                                    both fields (dataSource and dataSourceRef) will be set to the same
                                    value automatically if one of them is empty and the other is non-empty.
                                    When namespace is specified in dataSourceRef,
                                    dataSource isn't set to the same value and must be empty.
                                    There are three important differences between dataSource and dataSourceRef:
                                    * While dataSource only allows two specific types of objects, dataSourceRef
                                      allows any non-core object, as well as PersistentVolumeClaim objects.
                                    * While dataSource ignores disallowed values (dropping them), dataSourceRef
                                      preserves all values, and generates an error if a disallowed value is
                                      specified.
                                    * While dataSource only allows local objects, dataSourceRef allows objects
                                      in any namespaces.
                                    (Alpha) Using the namespace field of dataSourceRef requires the CrossNamespaceVolumeDataSource feature gate to be enabled.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup is the group for the resource being referenced.
                                        If APIGroup is not specified, the specified Kind must be in the core API group.
                                        For any other third-party types, APIGroup is required.
                                      type: string
                                    kind:
                                      description: Kind is the type of resource being
                                        referenced
                                      type: string
                                    name:
                                      description: Name is the name of resource being
                                        referenced
                                      type: string
                                    namespace:
                                      description: |-
                                        Namespace is the namespace of resource being referenced
                                        Note that when a namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required in the referent namespace to allow that namespace's owner to accept the reference. See the ReferenceGrant documentation for details.
                                        (Alpha) This field requires the CrossNamespaceVolumeDataSource feature gate to be enabled.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                resources:
                                  description: |-
                                    resources represents the minimum resources the volume should have.
                                    Users are allowed to specify resource requirements
                                    that are lower than previous value but must still be higher than capacity recorded in the
                                    status field of the claim.
                                    More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#resources
                                  properties:
                                    limits:
                                      additionalProperties:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                      description: |-
                                        Limits describes the maximum amount of compute resources allowed.
                                        More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                      type: object
                                    requests:
                                      additionalProperties:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                      description: |-
                                        Requests describes the minimum amount of compute resources required.
                                        If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                                        otherwise to an implementation-defined value. Requests cannot exceed Limits.
                                        More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                      type: object
                                  type: object
                                selector:
                                  description: selector is a label query over volumes
                                    to consider for binding.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                storageClassName:
                                  description: |-
                                    storageClassName is the name of the StorageClass required by the claim.
                                    More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#class-1
                                  type: string
                                volumeAttributesClassName:
                                  description: |-
                                    volumeAttributesClassName may be used to set the VolumeAttributesClass used by this claim.
                                    If specified, the CSI driver will create or update the volume with the attributes defined
                                    in the corresponding VolumeAttributesClass. This has a different purpose than storageClassName,
                                    it can be changed after the claim is created. An empty string or nil value indicates that no
                                    VolumeAttributesClass will be applied to the claim. If the claim enters an Infeasible error state,
                                    this field can be reset to its previous value (including nil) to cancel the modification.
                                    If the resource referred to by volumeAttributesClass does not exist, this PersistentVolumeClaim will be
                                    set to a Pending state, as reflected by the modifyVolumeStatus field, until such as a resource
                                    exists.
                                    More info: https://kubernetes.io/docs/concepts/storage/volume-attributes-classes/
                                  type: string
                                volumeMode:
                                  description: |-
                                    volumeMode defines what type of volume is required by the claim.
                                    Value of Filesystem is implied when not included in claim spec.
                                  type: string
                                volumeName:
                                  description: volumeName is the binding reference
                                    to the PersistentVolume backing this claim.
                                  type: string
                              type: object
                          required:
                          - spec
                          type: object
                      type: object
                    fc:
                      description: fc represents a Fibre Channel resource that is
                        attached to a kubelet's host machine and then exposed to the
                        pod.
                      properties:
                        fsType:
                          description: |-
                            fsType is the filesystem type to mount.
                            Must be a filesystem type supported by the host operating system.
                            Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                          type: string
                        lun:
                          description: 'lun is Optional: FC target lun number'
                          format: int32
                          type: integer
                        readOnly:
                          description: |-
                            readOnly is Optional: Defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                          type: boolean
                        targetWWNs:
                          description: 'targetWWNs is Optional: FC target worldwide
                            names (WWNs)'
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        wwids:
                          description: |-
                            wwids Optional: FC volume world wide identifiers (wwids)
                            Either wwids or combination of targetWWNs and lun must be set, but not both simultaneously.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    flexVolume:
                      description: |-
                        flexVolume represents a generic volume resource that is
                        provisioned/attached using an exec based plugin.
                        Deprecated: FlexVolume is deprecated. Consider using a CSIDriver instead.
                      properties:
                        driver:
                          description: driver is the name of the driver to use for
                            this volume.
                          type: string
                        fsType:
                          description: |-
                            fsType is the filesystem type to mount.
                            Must be a filesystem type supported by the host operating system.
                            Ex. "ext4", "xfs", "ntfs". The default filesystem depends on FlexVolume script.
                          type: string
                        options:
                          additionalProperties:
                            type: string
                          description: 'options is Optional: this field holds extra
                            command options if any.'
                          type: object
                        readOnly:
                          description: |-
                            readOnly is Optional: defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                          type: boolean
                        secretRef:
                          description: |-
                            secretRef is Optional: secretRef is reference to the secret object containing
                            sensitive information to pass to the plugin scripts. This may be
                            empty if no secret object is specified. If the secret object
                            contains more than one secret, all secrets are passed to the plugin
                            scripts.
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                      required:
                      - driver
                      type: object
                    flocker:
                      description: |-
                        flocker represents a Flocker volume attached to a kubelet's host machine. This depends on the Flocker control service being running.
                        Deprecated: Flocker is deprecated and the in-tree flocker type is no longer supported.
                      properties:
                        datasetName:
                          description: |-
                            datasetName is Name of the dataset stored as metadata -> name on the dataset for Flocker
                            should be considered as deprecated
                          type: string
                        datasetUUID:
                          description: datasetUUID is the UUID of the dataset. This
                            is unique identifier of a Flocker dataset
                          type: string
                      type: object
                    gcePersistentDisk:
                      description: |-
                        gcePersistentDisk represents a GCE Disk resource that is attached to a
                        kubelet's host machine and then exposed to the pod.
                        Deprecated: GCEPersistentDisk is deprecated. All operations for the in-tree
                        gcePersistentDisk type are redirected to the pd.csi.storage.gke.io CSI driver.
                        More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk
                      properties:
                        fsType:
                          description: |-
                            fsType is filesystem type of the volume that you want to mount.
                            Tip: Ensure that the filesystem type is supported by the host operating system.
                            Examples: "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk
                          type: string
                        partition:
                          description: |-
                            partition is the partition in the volume that you want to mount.
                            If omitted, the default is to mount by volume name.
                            Examples: For volume /dev/sda1, you specify the partition as "1".
                            Similarly, the volume partition for /dev/sda is "0" (or you can leave the property empty).
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk
                          format: int32
                          type: integer
                        pdName:
                          description: |-
                            pdName is unique name of the PD resource in GCE. Used to identify the disk in GCE.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk
                          type: string
                        readOnly:
                          description: |-
                            readOnly here will force the ReadOnly setting in VolumeMounts.
                            Defaults to false.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#gcepersistentdisk
                          type: boolean
                      required:
                      - pdName
                      type: object
                    gitRepo:
                      description: |-
                        gitRepo represents a git repository at a particular revision.
                        Deprecated: GitRepo is deprecated. To provision a container with a git repo, mount an
                        EmptyDir into an InitContainer that clones the repo using git, then mount the EmptyDir
                        into the Pod's container.
                      properties:
                        directory:
                          description: |-
                            directory is the target directory name.
                            Must not contain or start with '..'.  If '.' is supplied, the volume directory will be the
                            git repository.  Otherwise, if specified, the volume will contain the git repository in
                            the subdirectory with the given name.
                          type: string
                        repository:
                          description: repository is the URL
                          type: string
                        revision:
                          description: revision is the commit hash for the specified
                            revision.
                          type: string
                      required:
                      - repository
                      type: object
                    glusterfs:
                      description: |-
                        glusterfs represents a Glusterfs mount on the host that shares a pod's lifetime.
                        Deprecated: Glusterfs is deprecated and the in-tree glusterfs type is no longer supported.
                      properties:
                        endpoints:
                          description: endpoints is the endpoint name that details
                            Glusterfs topology.
                          type: string
                        path:
                          description: |-
                            path is the Glusterfs volume path.
                            More info: https://examples.k8s.io/volumes/glusterfs/README.md#create-a-pod
                          type: string
                        readOnly:
                          description: |-
                            readOnly here will force the Glusterfs volume to be mounted with read-only permissions.
                            Defaults to false.
                            More info: https://examples.k8s.io/volumes/glusterfs/README.md#create-a-pod
                          type: boolean
                      required:
                      - endpoints
                      - path
                      type: object
                    hostPath:
                      description: |-
                        hostPath represents a pre-existing file or directory on the host
                        machine that is directly exposed to the container. This is generally
                        used for system agents or other privileged things that are allowed
                        to see the host machine. Most containers will NOT need this.
                        More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath
                      properties:
                        path:
                          description: |-
                            path of the directory on the host.
                            If the path is a symlink, it will follow the link to the real path.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath
                          type: string
                        type:
                          description: |-
                            type for HostPath Volume
                            Defaults to ""
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath
                          type: string
                      required:
                      - path
                      type: object
                    image:
                      description: |-
                        image represents an OCI object (a container image or artifact) pulled and mounted on the kubelet's host machine.
                        The volume is resolved at pod startup depending on which PullPolicy value is provided:

                        - Always: the kubelet always attempts to pull the reference. Container creation will fail If the pull fails.
                        - Never: the kubelet never pulls the reference and only uses a local image or artifact. Container creation will fail if the reference isn't present.
                        - IfNotPresent: the kubelet pulls if the reference isn't already present on disk. Container creation will fail if the reference isn't present and the pull fails.

                        The volume gets re-resolved if the pod gets deleted and recreated, which means that new remote content will become available on pod recreation.
                        A failure to resolve or pull the image during pod startup will block containers from starting and may add significant latency. Failures will be retried using normal volume backoff and will be reported on the pod reason and message.
                        The types of objects that may be mounted by this volume are defined by the container runtime implementation on a host machine and at minimum must include all valid types supported by the container image field.
                        The OCI object gets mounted in a single directory (spec.containers[*].volumeMounts.mountPath) by merging the manifest layers in the same way as for container images.
                        The volume will be mounted read-only (ro).
                        Sub path mounts for containers are not supported (spec.containers[*].volumeMounts.subpath) before 1.33.
                        The field spec.securityContext.fsGroupChangePolicy has no effect on this volume type.
                      properties:
                        pullPolicy:
                          description: |-
                            Policy for pulling OCI objects. Possible values are:
                            Always: the kubelet always attempts to pull the reference. Container creation will fail If the pull fails.
                            Never: the kubelet never pulls the reference and only uses a local image or artifact. Container creation will fail if the reference isn't present.
                            IfNotPresent: the kubelet pulls if the reference isn't already present on disk. Container creation will fail if the reference isn't present and the pull fails.
                            Defaults to Always if :latest tag is specified, or IfNotPresent otherwise.
                          type: string
                        reference:
                          description: |-
                            Required: Image or artifact reference to be used.
                            Behaves in the same way as pod.spec.containers[*].image.
                            Pull secrets will be assembled in the same way as for the container image by looking up node credentials, SA image pull secrets, and pod spec image pull secrets.
                            More info: https://kubernetes.io/docs/concepts/containers/images
                            This field is optional to allow higher level config management to default or override
                            container images in workload controllers like Deployments and StatefulSets.
                          type: string
                      type: object
                    iscsi:
                      description: |-
                        iscsi represents an ISCSI Disk resource that is attached to a
                        kubelet's host machine and then exposed to the pod.
                        More info: https://kubernetes.io/docs/concepts/storage/volumes/#iscsi
                      properties:
                        chapAuthDiscovery:
                          description: chapAuthDiscovery defines whether support iSCSI
                            Discovery CHAP authentication
                          type: boolean
                        chapAuthSession:
                          description: chapAuthSession defines whether support iSCSI
                            Session CHAP authentication
                          type: boolean
                        fsType:
                          description: |-
                            fsType is the filesystem type of the volume that you want to mount.
                            Tip: Ensure that the filesystem type is supported by the host operating system.
                            Examples: "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#iscsi
                          type: string
                        initiatorName:
                          description: |-
                            initiatorName is the custom iSCSI Initiator Name.
                            If initiatorName is specified with iscsiInterface simultaneously, new iSCSI interface
                            <target portal>:<volume name> will be created for the connection.
                          type: string
                        iqn:
                          description: iqn is the target iSCSI Qualified Name.
                          type: string
                        iscsiInterface:
                          default: default
                          description: |-
                            iscsiInterface is the interface Name that uses an iSCSI transport.
                            Defaults to 'default' (tcp).
                          type: string
                        lun:
                          description: lun represents iSCSI Target Lun number.
                          format: int32
                          type: integer
                        portals:
                          description: |-
                            portals is the iSCSI Target Portal List. The portal is either an IP or ip_addr:port if the port
                            is other than default (typically TCP ports 860 and 3260).
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        readOnly:
                          description: |-
                            readOnly here will force the ReadOnly setting in VolumeMounts.
                            Defaults to false.
                          type: boolean
                        secretRef:
                          description: secretRef is the CHAP Secret for iSCSI target
                            and initiator authentication
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        targetPortal:
                          description: |-
                            targetPortal is iSCSI Target Portal. The Portal is either an IP or ip_addr:port if the port
                            is other than default (typically TCP ports 860 and 3260).
                          type: string
                      required:
                      - iqn
                      - lun
                      - targetPortal
                      type: object
                    name:
                      description: |-
                        name of the volume.
                        Must be a DNS_LABEL and unique within the pod.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                    nfs:
                      description: |-
                        nfs represents an NFS mount on the host that shares a pod's lifetime
                        More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs
                      properties:
                        path:
                          description: |-
                            path that is exported by the NFS server.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs
                          type: string
                        readOnly:
                          description: |-
                            readOnly here will force the NFS export to be mounted with read-only permissions.
                            Defaults to false.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs
                          type: boolean
                        server:
                          description: |-
                            server is the hostname or IP address of the NFS server.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs
                          type: string
                      required:
                      - path
                      - server
                      type: object
                    persistentVolumeClaim:
                      description: |-
                        persistentVolumeClaimVolumeSource represents a reference to a
                        PersistentVolumeClaim in the same namespace.
                        More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#persistentvolumeclaims
                      properties:
                        claimName:
                          description: |-
                            claimName is the name of a PersistentVolumeClaim in the same namespace as the pod using this volume.
                            More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#persistentvolumeclaims
                          type: string
                        readOnly:
                          description: |-
                            readOnly Will force the ReadOnly setting in VolumeMounts.
                            Default false.
                          type: boolean
                      required:
                      - claimName
                      type: object
                    photonPersistentDisk:
                      description: |-
                        photonPersistentDisk represents a PhotonController persistent disk attached and mounted on kubelets host machine.
                        Deprecated: PhotonPersistentDisk is deprecated and the in-tree photonPersistentDisk type is no longer supported.
                      properties:
                        fsType:
                          description: |-
                            fsType is the filesystem type to mount.
                            Must be a filesystem type supported by the host operating system.
                            Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                          type: string
                        pdID:
                          description: pdID is the ID that identifies Photon Controller
                            persistent disk
                          type: string
                      required:
                      - pdID
                      type: object
                    portworxVolume:
                      description: |-
                        portworxVolume represents a portworx volume attached and mounted on kubelets host machine.
                        Deprecated: PortworxVolume is deprecated. All operations for the in-tree portworxVolume type
                        are redirected to the pxd.portworx.com CSI driver.
                      properties:
                        fsType:
                          description: |-
                            fSType represents the filesystem type to mount
                            Must be a filesystem type supported by the host operating system.
                            Ex. "ext4", "xfs". Implicitly inferred to be "ext4" if unspecified.
                          type: string
                        readOnly:
                          description: |-
                            readOnly defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                          type: boolean
                        volumeID:
                          description: volumeID uniquely identifies a Portworx volume
                          type: string
                      required:
                      - volumeID
                      type: object
                    projected:
                      description: projected items for all in one resources secrets,
                        configmaps, and downward API
                      properties:
                        defaultMode:
                          description: |-
                            defaultMode are the mode bits used to set permissions on created files by default.
                            Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                            Directories within the path are not affected by this setting.
                            This might be in conflict with other options that affect the file
                            mode, like fsGroup, and the result can be other mode bits set.
                          format: int32
                          type: integer
                        defaultUser:
                          description: |-
                            defaultUser is Optional: The owner UID of the created files by default.
                            The defaultUser field is only used as a fallback when the item-level user field is unset.
                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                          format: int64
                          type: integer
                        sources:
                          description: |-
                            sources is the list of volume projections. Each entry in this list
                            handles one source.
                          items:
                            description: |-
                              Projection that may be projected along with other supported volume types.
                              Exactly one of these fields must be set.
                            properties:
                              clusterTrustBundle:
                                description: |-
                                  ClusterTrustBundle allows a pod to access the `.spec.trustBundle` field
                                  of ClusterTrustBundle objects in an auto-updating file.

                                  Alpha, gated by the ClusterTrustBundleProjection feature gate.

                                  ClusterTrustBundle objects can either be selected by name, or by the
                                  combination of signer name and a label selector.

                                  Kubelet performs aggressive normalization of the PEM contents written
                                  into the pod filesystem.  Esoteric PEM features such as inter-block
                                  comments and block headers are stripped.  Certificates are deduplicated.
                                  The ordering of certificates within the file is arbitrary, and Kubelet
                                  may change the order over time.
                                properties:
                                  labelSelector:
                                    description: |-
                                      Select all ClusterTrustBundles that match this label selector.  Only has
                                      effect if signerName is set.  Mutually-exclusive with name.  If unset,
                                      interpreted as "match nothing".  If set but empty, interpreted as "match
                                      everything".
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
                                              type: string
                                            operator:
                                              description: |-
                                                operator represents a key's relationship to a set of values.
                                                Valid operators are In, NotIn, Exists and DoesNotExist.
                                              type: string
                                            values:
                                              description: |-
                                                values is an array of string values. If the operator is In or NotIn,
                                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                the values array must be empty. This array is replaced during a strategic
                                                merge patch.
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: |-
                                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  name:
                                    description: |-
                                      Select a single ClusterTrustBundle by object name.  Mutually-exclusive
                                      with signerName and labelSelector.
                                    type: string
                                  optional:
                                    description: |-
                                      If true, don't block pod startup if the referenced ClusterTrustBundle(s)
                                      aren't available.  If using name, then the named ClusterTrustBundle is
                                      allowed not to exist.  If using signerName, then the combination of
                                      signerName and labelSelector is allowed to match zero
                                      ClusterTrustBundles.
                                    type: boolean
                                  path:
                                    description: Relative path from the volume root
                                      to write the bundle.
                                    type: string
                                  signerName:
                                    description: |-
                                      Select all ClusterTrustBundles that match this signer name.
                                      Mutually-exclusive with name.  The contents of all selected
                                      ClusterTrustBundles will be unified and deduplicated.
                                    type: string
                                  user:
                                    description: |-
                                      user is Optional: The owner UID of the created file.
                                      If specified, the item-level user field takes precedence over defaultUser.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                required:
                                - path
                                type: object
                              configMap:
                                description: configMap information about the configMap
                                  data to project
                                properties:
                                  items:
                                    description: |-
                                      items if unspecified, each key-value pair in the Data field of the referenced
                                      ConfigMap will be projected into the volume as a file whose name is the
                                      key and content is the value. If specified, the listed keys will be
                                      projected into the specified paths, and unlisted keys will not be
                                      present. If a key is specified which is not present in the ConfigMap,
                                      the volume setup will error unless it is marked optional. Paths must be
                                      relative and may not contain the '..' path or start with '..'.
                                    items:
                                      description: Maps a string key to a path within
                                        a volume.
                                      properties:
                                        key:
                                          description: key is the key to project.
                                          type: string
                                        mode:
                                          description: |-
                                            mode is Optional: mode bits used to set permissions on this file.
                                            Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                            If not specified, the volume defaultMode will be used.
                                            This might be in conflict with other options that affect the file
                                            mode, like fsGroup, and the result can be other mode bits set.
                                          format: int32
                                          type: integer
                                        path:
                                          description: |-
                                            path is the relative path of the file to map the key to.
                                            May not be an absolute path.
                                            May not contain the path element '..'.
                                            May not start with the string '..'.
                                          type: string
                                        user:
                                          description: |-
                                            user is Optional: The owner UID of the created file.
                                            If specified, the item-level user field takes precedence over defaultUser.
                                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      - path
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: optional specify whether the ConfigMap
                                      or its keys must be defined
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                              downwardAPI:
                                description: downwardAPI information about the downwardAPI
                                  data to project
                                properties:
                                  items:
                                    description: Items is a list of DownwardAPIVolume
                                      file
                                    items:
                                      description: DownwardAPIVolumeFile represents
                                        information to create the file containing
                                        the pod field
                                      properties:
                                        fieldRef:
                                          description: 'Required: Selects a field
                                            of the pod: only annotations, labels,
                                            name, namespace and uid are supported.'
                                          properties:
                                            apiVersion:
                                              description: Version of the schema the
                                                FieldPath is written in terms of,
                                                defaults to "v1".
                                              type: string
                                            fieldPath:
                                              description: Path of the field to select
                                                in the specified API version.
                                              type: string
                                          required:
                                          - fieldPath
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        mode:
                                          description: |-
                                            Optional: mode bits used to set permissions on this file, must be an octal value
                                            between 0000 and 0777 or a decimal value between 0 and 511.
                                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                            If not specified, the volume defaultMode will be used.
                                            This might be in conflict with other options that affect the file
                                            mode, like fsGroup, and the result can be other mode bits set.
                                          format: int32
                                          type: integer
                                        path:
                                          description: 'Required: Path is  the relative
                                            path name of the file to be created. Must
                                            not be absolute or contain the ''..''
                                            path. Must be utf-8 encoded. The first
                                            item of the relative path must not start
                                            with ''..'''
                                          type: string
                                        resourceFieldRef:
                                          description: |-
                                            Selects a resource of the container: only resources limits and requests
                                            (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported.
                                          properties:
                                            containerName:
                                              description: 'Container name: required
                                                for volumes, optional for env vars'
                                              type: string
                                            divisor:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              description: Specifies the output format
                                                of the exposed resources, defaults
                                                to "1"
                                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                              x-kubernetes-int-or-string: true
                                            resource:
                                              description: 'Required: resource to
                                                select'
                                              type: string
                                          required:
                                          - resource
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        user:
                                          description: |-
                                            user is Optional: The owner UID of the created file.
                                            If specified, the item-level user field takes precedence over defaultUser.
                                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                          format: int64
                                          type: integer
                                      required:
                                      - path
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              podCertificate:
                                description: |-
                                  Projects an auto-rotating credential bundle (private key and certificate
                                  chain) that the pod can use either as a TLS client or server.

                                  Kubelet generates a private key and uses it to send a
                                  PodCertificateRequest to the named signer.  Once the signer approves the
                                  request and issues a certificate chain, Kubelet writes the key and
                                  certificate chain to the pod filesystem.  The pod does not start until
                                  certificates have been issued for each podCertificate projected volume
                                  source in its spec.

                                  Kubelet will begin trying to rotate the certificate at the time indicated
                                  by the signer using the PodCertificateRequest.Status.BeginRefreshAt
                                  timestamp.

                                  Kubelet can write a single file, indicated by the credentialBundlePath
                                  field, or separate files, indicated by the keyPath and
                                  certificateChainPath fields.

                                  The credential bundle is a single file in PEM format.  The first PEM
                                  entry is the private key (in PKCS#8 format), and the remaining PEM
                                  entries are the certificate chain issued by the signer (typically,
                                  signers will return their certificate chain in leaf-to-root order).

                                  Prefer using the credential bundle format, since your application code
                                  can read it atomically.  If you use keyPath and certificateChainPath,
                                  your application must make two separate file reads. If these coincide
                                  with a certificate rotation, it is possible that the private key and leaf
                                  certificate you read may not correspond to each other.  Your application
                                  will need to check for this condition, and re-read until they are
                                  consistent.

                                  The named signer controls chooses the format of the certificate it
                                  issues; consult the signer implementation's documentation to learn how to
                                  use the certificates it issues.
                                properties:
                                  certificateChainPath:
                                    description: |-
                                      Write the certificate chain at this path in the projected volume.

                                      Most applications should use credentialBundlePath.  When using keyPath
                                      and certificateChainPath, your application needs to check that the key
                                      and leaf certificate are consistent, because it is possible to read the
                                      files mid-rotation.
                                    type: string
                                  credentialBundlePath:
                                    description: |-
                                      Write the credential bundle at this path in the projected volume.

                                      The credential bundle is a single file that contains multiple PEM blocks.
                                      The first PEM block is a PRIVATE KEY block, containing a PKCS#8 private
                                      key.

                                      The remaining blocks are CERTIFICATE blocks, containing the issued
                                      certificate chain from the signer (leaf and any intermediates).

                                      Using credentialBundlePath lets your Pod's application code make a single
                                      atomic read that retrieves a consistent key and certificate chain.  If you
                                      project them to separate files, your application code will need to
                                      additionally check that the leaf certificate was issued to the key.
                                    type: string
                                  keyPath:
                                    description: |-
                                      Write the key at this path in the projected volume.

                                      Most applications should use credentialBundlePath.  When using keyPath
                                      and certificateChainPath, your application needs to check that the key
                                      and leaf certificate are consistent, because it is possible to read the
                                      files mid-rotation.
                                    type: string
                                  keyType:
                                    description: |-
                                      The type of keypair Kubelet will generate for the pod.

                                      Valid values are "RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384",
                                      "ECDSAP521", and "ED25519".
                                    type: string
                                  maxExpirationSeconds:
                                    description: |-
                                      maxExpirationSeconds is the maximum lifetime permitted for the
                                      certificate.

                                      Kubelet copies this value verbatim into the PodCertificateRequests it
                                      generates for this projection.

                                      If omitted, kube-apiserver will set it to 86400(24 hours). kube-apiserver
                                      will reject values shorter than 3600 (1 hour).  The maximum allowable
                                      value is 7862400 (91 days).

                                      The signer implementation is then free to issue a certificate with any
                                      lifetime *shorter* than MaxExpirationSeconds, but no shorter than 3600
                                      seconds (1 hour).  This constraint is enforced by kube-apiserver.
                                      `kubernetes.io` signers will never issue certificates with a lifetime
                                      longer than 24 hours.
                                    format: int32
                                    type: integer
                                  signerName:
                                    description: Kubelet's generated CSRs will be
                                      addressed to this signer.
                                    type: string
                                  user:
                                    description: |-
                                      user is Optional: The owner UID of the created file.
                                      If specified, the item-level user field takes precedence over defaultUser.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                  userAnnotations:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      userAnnotations allow pod authors to pass additional information to
                                      the signer implementation.  Kubernetes does not restrict or validate this
                                      metadata in any way.

                                      These values are copied verbatim into the `spec.unverifiedUserAnnotations` field of
                                      the PodCertificateRequest objects that Kubelet creates.

                                      Entries are subject to the same validation as object metadata annotations,
                                      with the addition that all keys must be domain-prefixed. No restrictions
                                      are placed on values, except an overall size limitation on the entire field.

                                      Signers should document the keys and values they support. Signers should
                                      deny requests that contain keys they do not recognize.
                                    type: object
                                required:
                                - keyType
                                - signerName
                                type: object
                              secret:
                                description: secret information about the secret data
                                  to project
                                properties:
                                  items:
                                    description: |-
                                      items if unspecified, each key-value pair in the Data field of the referenced
                                      Secret will be projected into the volume as a file whose name is the
                                      key and content is the value. If specified, the listed keys will be
                                      projected into the specified paths, and unlisted keys will not be
                                      present. If a key is specified which is not present in the Secret,
                                      the volume setup will error unless it is marked optional. Paths must be
                                      relative and may not contain the '..' path or start with '..'.
                                    items:
                                      description: Maps a string key to a path within
                                        a volume.
                                      properties:
                                        key:
                                          description: key is the key to project.
                                          type: string
                                        mode:
                                          description: |-
                                            mode is Optional: mode bits used to set permissions on this file.
                                            Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                            If not specified, the volume defaultMode will be used.
                                            This might be in conflict with other options that affect the file
                                            mode, like fsGroup, and the result can be other mode bits set.
                                          format: int32
                                          type: integer
                                        path:
                                          description: |-
                                            path is the relative path of the file to map the key to.
                                            May not be an absolute path.
                                            May not contain the path element '..'.
                                            May not start with the string '..'.
                                          type: string
                                        user:
                                          description: |-
                                            user is Optional: The owner UID of the created file.
                                            If specified, the item-level user field takes precedence over defaultUser.
                                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      - path
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: optional field specify whether the
                                      Secret or its key must be defined
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                              serviceAccountToken:
                                description: serviceAccountToken is information about
                                  the serviceAccountToken data to project
                                properties:
                                  audience:
                                    description: |-
                                      audience is the intended audience of the token. A recipient of a token
                                      must identify itself with an identifier specified in the audience of the
                                      token, and otherwise should reject the token. The audience defaults to the
                                      identifier of the apiserver.
                                    type: string
                                  expirationSeconds:
                                    description: |-
                                      expirationSeconds is the requested duration of validity of the service
                                      account token. As the token approaches expiration, the kubelet volume
                                      plugin will proactively rotate the service account token. The kubelet will
                                      start trying to rotate the token if the token is older than 80 percent of
                                      its time to live or if the token is older than 24 hours.Defaults to 1 hour
                                      and must be at least 10 minutes.
                                    format: int64
                                    type: integer
                                  path:
                                    description: |-
                                      path is the path relative to the mount point of the file to project the
                                      token into.
                                    type: string
                                  user:
                                    description: |-
                                      user is Optional: The owner UID of the created file.
                                      If specified, the item-level user field takes precedence over defaultUser.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                required:
                                - path
                                type: object
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    quobyte:
                      description: |-
                        quobyte represents a Quobyte mount on the host that shares a pod's lifetime.
                        Deprecated: Quobyte is deprecated and the in-tree quobyte type is no longer supported.
                      properties:
                        group:
                          description: |-
                            group to map volume access to
                            Default is no group
                          type: string
                        readOnly:
                          description: |-
                            readOnly here will force the Quobyte volume to be mounted with read-only permissions.
                            Defaults to false.
                          type: boolean
                        registry:
                          description: |-
                            registry represents a single or multiple Quobyte Registry services
                            specified as a string as host:port pair (multiple entries are separated with commas)
                            which acts as the central registry for volumes
                          type: string
                        tenant:
                          description: |-
                            tenant owning the given Quobyte volume in the Backend
                            Used with dynamically provisioned Quobyte volumes, value is set by the plugin
                          type: string
                        user:
                          description: |-
                            user to map volume access to
                            Defaults to serivceaccount user
                          type: string
                        volume:
                          description: volume is a string that references an already
                            created Quobyte volume by name.
                          type: string
                      required:
                      - registry
                      - volume
                      type: object
                    rbd:
                      description: |-
                        rbd represents a Rados Block Device mount on the host that shares a pod's lifetime.
                        Deprecated: RBD is deprecated and the in-tree rbd type is no longer supported.
                      properties:
                        fsType:
                          description: |-
                            fsType is the filesystem type of the volume that you want to mount.
                            Tip: Ensure that the filesystem type is supported by the host operating system.
                            Examples: "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#rbd
                          type: string
                        image:
                          description: |-
                            image is the rados image name.
                            More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it
                          type: string
                        keyring:
                          default: /etc/ceph/keyring
                          description: |-
                            keyring is the path to key ring for RBDUser.
                            Default is /etc/ceph/keyring.
                            More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it
                          type: string
                        monitors:
                          description: |-
                            monitors is a collection of Ceph monitors.
                            More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        pool:
                          default: rbd
                          description: |-
                            pool is the rados pool name.
                            Default is rbd.
                            More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it
                          type: string
                        readOnly:
                          description: |-
                            readOnly here will force the ReadOnly setting in VolumeMounts.
                            Defaults to false.
                            More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it
                          type: boolean
                        secretRef:
                          description: |-
                            secretRef is name of the authentication secret for RBDUser. If provided
                            overrides keyring.
                            Default is nil.
                            More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        user:
                          default: admin
                          description: |-
                            user is the rados user name.
                            Default is admin.
                            More info: https://examples.k8s.io/volumes/rbd/README.md#how-to-use-it
                          type: string
                      required:
                      - image
                      - monitors
                      type: object
                    scaleIO:
                      description: |-
                        scaleIO represents a ScaleIO persistent volume attached and mounted on Kubernetes nodes.
                        Deprecated: ScaleIO is deprecated and the in-tree scaleIO type is no longer supported.
                      properties:
                        fsType:
                          default: xfs
                          description: |-
                            fsType is the filesystem type to mount.
                            Must be a filesystem type supported by the host operating system.
                            Ex. "ext4", "xfs", "ntfs".
                            Default is "xfs".
                          type: string
                        gateway:
                          description: gateway is the host address of the ScaleIO
                            API Gateway.
                          type: string
                        protectionDomain:
                          description: protectionDomain is the name of the ScaleIO
                            Protection Domain for the configured storage.
                          type: string
                        readOnly:
                          description: |-
                            readOnly Defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                          type: boolean
                        secretRef:
                          description: |-
                            secretRef references to the secret for ScaleIO user and other
                            sensitive information. If this is not provided, Login operation will fail.
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        sslEnabled:
                          description: sslEnabled Flag enable/disable SSL communication
                            with Gateway, default false
                          type: boolean
                        storageMode:
                          default: ThinProvisioned
                          description: |-
                            storageMode indicates whether the storage for a volume should be ThickProvisioned or ThinProvisioned.
                            Default is ThinProvisioned.
                          type: string
                        storagePool:
                          description: storagePool is the ScaleIO Storage Pool associated
                            with the protection domain.
                          type: string
                        system:
                          description: system is the name of the storage system as
                            configured in ScaleIO.
                          type: string
                        volumeName:
                          description: |-
                            volumeName is the name of a volume already created in the ScaleIO system
                            that is associated with this volume source.
                          type: string
                      required:
                      - gateway
                      - secretRef
                      - system
                      type: object
                    secret:
                      description: |-
                        secret represents a secret that should populate this volume.
                        More info: https://kubernetes.io/docs/concepts/storage/volumes#secret
                      properties:
                        defaultMode:
                          description: |-
                            defaultMode is Optional: mode bits used to set permissions on created files by default.
                            Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                            YAML accepts both octal and decimal values, JSON requires decimal values
                            for mode bits. Defaults to 0644.
                            Directories within the path are not affected by this setting.
                            This might be in conflict with other options that affect the file
                            mode, like fsGroup, and the result can be other mode bits set.
                          format: int32
                          type: integer
                        defaultUser:
                          description: |-
                            defaultUser is Optional: The owner UID of the created files by default.
                            The defaultUser field is only used as a fallback when the item-level user field is unset.
                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                          format: int64
                          type: integer
                        items:
                          description: |-
                            items If unspecified, each key-value pair in the Data field of the referenced
                            Secret will be projected into the volume as a file whose name is the
                            key and content is the value. If specified, the listed keys will be
                            projected into the specified paths, and unlisted keys will not be
                            present. If a key is specified which is not present in the Secret,
                            the volume setup will error unless it is marked optional. Paths must be
                            relative and may not contain the '..' path or start with '..'.
                          items:
                            description: Maps a string key to a path within a volume.
                            properties:
                              key:
                                description: key is the key to project.
                                type: string
                              mode:
                                description: |-
                                  mode is Optional: mode bits used to set permissions on this file.
                                  Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                  YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                  If not specified, the volume defaultMode will be used.
                                  This might be in conflict with other options that affect the file
                                  mode, like fsGroup, and the result can be other mode bits set.
                                format: int32
                                type: integer
                              path:
                                description: |-
                                  path is the relative path of the file to map the key to.
                                  May not be an absolute path.
                                  May not contain the path element '..'.
                                  May not start with the string '..'.
                                type: string
                              user:
                                description: |-
                                  user is Optional: The owner UID of the created file.
                                  If specified, the item-level user field takes precedence over defaultUser.
                                  (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                format: int64
                                type: integer
                            required:
                            - key
                            - path
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        optional:
                          description: optional field specify whether the Secret or
                            its keys must be defined
                          type: boolean
                        secretName:
                          description: |-
                            secretName is the name of the secret in the pod's namespace to use.
                            More info: https://kubernetes.io/docs/concepts/storage/volumes#secret
                          type: string
                      type: object
                    storageos:
                      description: |-
                        storageOS represents a StorageOS volume attached and mounted on Kubernetes nodes.
                        Deprecated: StorageOS is deprecated and the in-tree storageos type is no longer supported.
                      properties:
                        fsType:
                          description: |-
                            fsType is the filesystem type to mount.
                            Must be a filesystem type supported by the host operating system.
                            Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                          type: string
                        readOnly:
                          description: |-
                            readOnly defaults to false (read/write). ReadOnly here will force
                            the ReadOnly setting in VolumeMounts.
                          type: boolean
                        secretRef:
                          description: |-
                            secretRef specifies the secret to use for obtaining the StorageOS API
                            credentials.  If not specified, default values will be attempted.
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        volumeName:
                          description: |-
                            volumeName is the human-readable name of the StorageOS volume.  Volume
                            names are only unique within a namespace.
                          type: string
                        volumeNamespace:
                          description: |-
                            volumeNamespace specifies the scope of the volume within StorageOS.  If no
                            namespace is specified then the Pod's namespace will be used.  This allows the
                            Kubernetes name scoping to be mirrored within StorageOS for tighter integration.
                            Set VolumeName to any name to override the default behaviour.
                            Set to "default" if you are not using namespaces within StorageOS.
                            Namespaces that do not pre-exist within StorageOS will be created.
                          type: string
                      type: object
                    vsphereVolume:
                      description: |-
                        vsphereVolume represents a vSphere volume attached and mounted on kubelets host machine.
                        Deprecated: VsphereVolume is deprecated. All operations for the in-tree vsphereVolume type
                        are redirected to the csi.vsphere.vmware.com CSI driver.
                      properties:
                        fsType:
                          description: |-
                            fsType is filesystem type to mount.
                            Must be a filesystem type supported by the host operating system.
                            Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                          type: string
                        storagePolicyID:
                          description: storagePolicyID is the storage Policy Based
                            Management (SPBM) profile ID associated with the StoragePolicyName.
                          type: string
                        storagePolicyName:
                          description: storagePolicyName is the storage Policy Based
                            Management (SPBM) profile name.
                          type: string
                        volumePath:
                          description: volumePath is the path that identifies vSphere
                            volume vmdk
                          type: string
                      required:
                      - volumePath
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - container
            - demand
            - target
            type: object
          status:
            default:
              observedGeneration: 0
            description: OnDemandSidecarStatus is what was last observed.
            properties:
              clients:
                description: Clients are the first 100 of them, by namespace and name.
                items:
                  description: SidecarClient is an object that asks for a sidecar.
                  properties:
                    name:
                      description: Name is the object's.
                      type: string
                    namespace:
                      description: Namespace is absent for a cluster-scoped object.
                      type: string
                    served:
                      description: Served is true while the sidecar runs in at least
                        one ready pod.
                      type: boolean
                  required:
                  - name
                  - served
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions are Ready and, while they apply, Reconciling
                  or Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              demand:
                description: Demand counts the objects that ask. It is absent while
                  they cannot be read.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              runningPods:
                description: RunningPods counts those of them that are ready, with
                  the sidecar running.
                format: int32
                type: integer
              targetPods:
                description: TargetPods counts the selected pods that have neither
                  ended nor been deleted.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: kubestow/templates/crds/kubestow.io_profiles.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: profiles.kubestow.io
spec:
  group: kubestow.io
  names:
    categories:
    - kubestow
    kind: Profile
    listKind: ProfileList
    plural: profiles
    singular: profile
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Profile holds the settings for every namespace that names it in the label
          kubestow.io/profile.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: ProfileSpec is what a Profile asks for.
            properties:
              fencing:
                description: Fencing turns on failover and holding for the pods that
                  it selects. Without it, both are off.
                properties:
                  datalessDrivers:
                    description: |-
                      DatalessDrivers lists CSI drivers whose inline volumes keep no data that outlives
                      the pod, such as secrets and sockets. It adds to those that KubeStow knows.
                    items:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  deny:
                    description: Deny lists the verdicts that are violations.
                    items:
                      description: Verdict sums up a pod's volumes, and decides what
                        happens when its node is lost.
                      enum:
                      - Mixed
                      - Unfenced
                      - Pinned
                      - Safe
                      - Stateless
                      type: string
                    maxItems: 5
                    type: array
                    x-kubernetes-list-type: set
                  evictMixedVolumeTypes:
                    description: |-
                      EvictMixedVolumeTypes also fails over a pod that has unfenced volumes beside
                      fenced ones. Its unfenced volumes can then have two writers.
                    type: boolean
                  failoverAfter:
                    description: FailoverAfter is how long a node must have given
                      no sign of life. The default is 10s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, such as 10s or 1m30s
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('1s')
                  fenced:
                    description: |-
                      Fenced lists the storage that refuses the writes of a lost node by itself.
                      KubeStow cannot check that, and a wrong entry can corrupt data. No entry covers a ReadWriteMany volume.
                    items:
                      description: FencedStorage is a CSI driver, or some of its storage
                        classes.
                      properties:
                        driver:
                          description: Driver is the name of a CSI driver. It also
                            covers the in-tree volumes that were migrated to it.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$
                          type: string
                        storageClasses:
                          description: StorageClasses limits the entry to volumes
                            of these classes. Without any, it covers all.
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - driver
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  podSelector:
                    description: |-
                      PodSelector selects the pods to govern. The default is the label
                      kubestow.io/failover: "true". An empty selector selects every pod.
                    properties:
                      matchExpressions:
                        description: MatchExpressions are requirements that a pod's
                          labels must meet.
                        items:
                          description: LabelRequirement is one term of a PodSelector.
                          properties:
                            key:
                              description: Key is the label's key.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must be a label key, such as app.kubernetes.io/name
                                rule: '!format.qualifiedName().validate(self).hasValue()'
                            operator:
                              description: Operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values are those of In and NotIn.
                              items:
                                description: LabelValue is the value of a label or
                                  of a taint.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values, and Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label or of a
                            taint.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: MatchLabels are labels that a pod must have.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: each key must be a label key, such as app.kubernetes.io/name
                          rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              importer:
                description: Importer holds the settings for pods with the role importer.
                  It inherits nothing from mover.
                properties:
                  allowedSources:
                    description: |-
                      AllowedSources limits imports to these URLs and what lies below them. Without it, any source is allowed.
                      An s3 source with its own endpoint needs one entry for its bucket and one for the endpoint.
                      So does an hf or az source whose Secret names an endpoint.
                    items:
                      description: SourcePrefix is a URL such as https://images.example/linux/
                        or s3://datasets/.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must be a URL such as https://images.example/linux/,
                          s3://bucket/, hf://org/ or oci://registry/, with no user,
                          query, wildcard or dot segment
                        rule: self.matches('^((?i:https?)://([-A-Za-z0-9._]+|[[][0-9A-Fa-f:.]+[]])(:[0-9]{1,5})?(/([^?#*%[:space:]]|%[0-9A-Fa-f]{2})*)?|(?i:s3|gs|az|hf)://[-A-Za-z0-9._]+(/[^*]*)?|(?i:oci)://[^/?#@*[:space:]]+(/[-._/:@A-Za-z0-9]*)?)$')
                          && !self.matches('/[.][.]?(/|$)')
                    maxItems: 64
                    minItems: 1
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  bandwidthLimit:
                    anyOf:
                    - type: integer
                    - type: string
                    description: BandwidthLimit is the most bytes per second that
                      each of KubeStow's own movers may transfer, such as 100Mi.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be bytes per second above zero, such as 100Mi,
                        with no B and no /s
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')
                        && self.matches(''[1-9]'')'
                  env:
                    description: Env is added to each working container.
                    items:
                      description: EnvVar is an environment variable.
                      properties:
                        name:
                          description: Name is the variable's.
                          maxLength: 253
                          pattern: ^[A-Za-z_][-A-Za-z0-9_.]*$
                          type: string
                        value:
                          description: Value may refer to earlier variables, and to
                            the container's own, as $(NAME).
                          maxLength: 32768
                          pattern: ^[^\x00]*$
                          type: string
                        valueFrom:
                          description: ValueFrom takes the value from elsewhere.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef is a key of a ConfigMap.
                              properties:
                                key:
                                  description: Key is the entry in its data.
                                  maxLength: 253
                                  pattern: ^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$
                                  type: string
                                name:
                                  description: Name is the Secret's or the ConfigMap's.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                optional:
                                  description: Optional lets the pod start where the
                                    object or the key is missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              description: FieldRef is a field of the pod.
                              properties:
                                apiVersion:
                                  description: APIVersion is that of the pod's schema.
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
                                  description: FieldPath is the field to read.
                                  enum:
                                  - metadata.name
                                  - metadata.namespace
                                  - metadata.uid
                                  - spec.nodeName
                                  - spec.serviceAccountName
                                  - status.hostIP
                                  - status.hostIPs
                                  - status.podIP
                                  - status.podIPs
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            secretKeyRef:
                              description: SecretKeyRef is a key of a Secret.
                              properties:
                                key:
                                  description: Key is the entry in its data.
                                  maxLength: 253
                                  pattern: ^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$
                                  type: string
                                name:
                                  description: Name is the Secret's or the ConfigMap's.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                optional:
                                  description: Optional lets the pod start where the
                                    object or the key is missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of secretKeyRef, configMapKeyRef
                              and fieldRef
                            rule: '[has(self.secretKeyRef), has(self.configMapKeyRef),
                              has(self.fieldRef)].exists_one(set, set)'
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set value or valueFrom, not both
                        rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                          == 0'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  imagePullPolicy:
                    description: ImagePullPolicy replaces that of the working containers,
                      unless theirs is Never.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  maxDatasetStorage:
                    anyOf:
                    - type: integer
                    - type: string
                    description: MaxDatasetStorage limits size times replicas, summed
                      over a namespace's Datasets.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 500Gi or 1.5Ti, with no sign
                        and no B
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                  nodeSelector:
                    additionalProperties:
                      description: LabelValue is the value of a label or of a taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: NodeSelector is added to pods that are not tied to
                      a node already.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key, such as topology.kubernetes.io/zone
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                  priorityClassName:
                    description: PriorityClassName is for pods that name no class,
                      or the cluster's default one.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  resources:
                    description: Resources are the defaults for each working container.
                    properties:
                      limits:
                        description: Limits are the most that the container may use.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                      requests:
                        description: Requests are what the scheduler sets aside.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: requests.cpu must not be more than limits.cpu
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.cpu)
                        || !has(self.limits.cpu) || type(self.requests.cpu) == string
                        && !self.requests.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.cpu) == string && !self.limits.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.cpu) == int ? quantity(''0'').add(int(self.requests.cpu))
                        : quantity(self.requests.cpu)).isGreaterThan((type(self.limits.cpu)
                        == int ? quantity(''0'').add(int(self.limits.cpu)) : quantity(self.limits.cpu)))'
                    - message: requests.memory must not be more than limits.memory
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.memory)
                        || !has(self.limits.memory) || type(self.requests.memory)
                        == string && !self.requests.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.memory) == string && !self.limits.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.memory) == int ? quantity(''0'').add(int(self.requests.memory))
                        : quantity(self.requests.memory)).isGreaterThan((type(self.limits.memory)
                        == int ? quantity(''0'').add(int(self.limits.memory)) : quantity(self.limits.memory)))'
                    - message: requests.ephemeral-storage must not be more than limits.ephemeral-storage
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.ephemeral__dash__storage)
                        || !has(self.limits.ephemeral__dash__storage) || type(self.requests.ephemeral__dash__storage)
                        == string && !self.requests.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.ephemeral__dash__storage) == string &&
                        !self.limits.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.ephemeral__dash__storage) == int ?
                        quantity(''0'').add(int(self.requests.ephemeral__dash__storage))
                        : quantity(self.requests.ephemeral__dash__storage)).isGreaterThan((type(self.limits.ephemeral__dash__storage)
                        == int ? quantity(''0'').add(int(self.limits.ephemeral__dash__storage))
                        : quantity(self.limits.ephemeral__dash__storage)))'
                  retry:
                    description: Retry sets the pauses between the attempts of an
                      Import or a Dataset's copy.
                    properties:
                      initialBackoff:
                        description: InitialBackoff is the first pause. The default
                          is 10s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration of at least 100ms, such as 10s
                            or 1m30s
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                            && duration(self) >= duration('100ms')
                      maxBackoff:
                        description: MaxBackoff is the longest pause. The default
                          is 6m.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration of at least 100ms, such as 10s
                            or 1m30s
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                            && duration(self) >= duration('100ms')
                    type: object
                    x-kubernetes-validations:
                    - message: initialBackoff must not be more than maxBackoff
                      rule: '!has(self.initialBackoff) || !has(self.maxBackoff) ||
                        !self.initialBackoff.matches(''^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$'')
                        || !self.maxBackoff.matches(''^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$'')
                        || duration(self.initialBackoff) <= duration(self.maxBackoff)'
                  tolerations:
                    description: Tolerations are added after the pod's own.
                    items:
                      description: Toleration lets a pod onto nodes with a matching
                        taint.
                      properties:
                        effect:
                          description: Effect is the taint's effect. Empty matches
                            every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ""
                          type: string
                        key:
                          description: Key is the taint's key. Empty matches every
                            key.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a taint key, such as example.com/storage
                            rule: size(self) == 0 || !format.qualifiedName().validate(self).hasValue()
                        operator:
                          description: Operator is Equal (the default) or Exists.
                          enum:
                          - Equal
                          - Exists
                          - ""
                          type: string
                        tolerationSeconds:
                          description: TolerationSeconds is how long the pod stays
                            after a NoExecute taint appears. By default it stays.
                          format: int64
                          type: integer
                        value:
                          description: Value is the taint's value, for the operator
                            Equal.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: with no key, operator must be Exists
                        rule: has(self.key) && size(self.key) > 0 || has(self.operator)
                          && self.operator == 'Exists'
                      - message: with operator Exists, value must be empty
                        rule: '!has(self.value) || size(self.value) == 0 || !has(self.operator)
                          || self.operator != ''Exists'''
                      - message: with tolerationSeconds, effect must be NoExecute
                        rule: '!has(self.tolerationSeconds) || has(self.effect) &&
                          self.effect == ''NoExecute'''
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              mode:
                default: Enforce
                description: Mode is Enforce, which refuses violations, or Warn, which
                  admits them with a warning.
                enum:
                - Enforce
                - Warn
                type: string
              mover:
                description: Mover holds the settings for pods with the role mover.
                properties:
                  bandwidthLimit:
                    anyOf:
                    - type: integer
                    - type: string
                    description: BandwidthLimit is the most bytes per second that
                      each of KubeStow's own movers may transfer, such as 100Mi.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be bytes per second above zero, such as 100Mi,
                        with no B and no /s
                      rule: 'type(self) == int ? self > 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')
                        && self.matches(''[1-9]'')'
                  env:
                    description: Env is added to each working container.
                    items:
                      description: EnvVar is an environment variable.
                      properties:
                        name:
                          description: Name is the variable's.
                          maxLength: 253
                          pattern: ^[A-Za-z_][-A-Za-z0-9_.]*$
                          type: string
                        value:
                          description: Value may refer to earlier variables, and to
                            the container's own, as $(NAME).
                          maxLength: 32768
                          pattern: ^[^\x00]*$
                          type: string
                        valueFrom:
                          description: ValueFrom takes the value from elsewhere.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef is a key of a ConfigMap.
                              properties:
                                key:
                                  description: Key is the entry in its data.
                                  maxLength: 253
                                  pattern: ^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$
                                  type: string
                                name:
                                  description: Name is the Secret's or the ConfigMap's.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                optional:
                                  description: Optional lets the pod start where the
                                    object or the key is missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              description: FieldRef is a field of the pod.
                              properties:
                                apiVersion:
                                  description: APIVersion is that of the pod's schema.
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
                                  description: FieldPath is the field to read.
                                  enum:
                                  - metadata.name
                                  - metadata.namespace
                                  - metadata.uid
                                  - spec.nodeName
                                  - spec.serviceAccountName
                                  - status.hostIP
                                  - status.hostIPs
                                  - status.podIP
                                  - status.podIPs
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            secretKeyRef:
                              description: SecretKeyRef is a key of a Secret.
                              properties:
                                key:
                                  description: Key is the entry in its data.
                                  maxLength: 253
                                  pattern: ^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$
                                  type: string
                                name:
                                  description: Name is the Secret's or the ConfigMap's.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                optional:
                                  description: Optional lets the pod start where the
                                    object or the key is missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of secretKeyRef, configMapKeyRef
                              and fieldRef
                            rule: '[has(self.secretKeyRef), has(self.configMapKeyRef),
                              has(self.fieldRef)].exists_one(set, set)'
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set value or valueFrom, not both
                        rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                          == 0'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  imagePullPolicy:
                    description: ImagePullPolicy replaces that of the working containers,
                      unless theirs is Never.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  nodeSelector:
                    additionalProperties:
                      description: LabelValue is the value of a label or of a taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: NodeSelector is added to pods that are not tied to
                      a node already.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key, such as topology.kubernetes.io/zone
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                  priorityClassName:
                    description: PriorityClassName is for pods that name no class,
                      or the cluster's default one.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  resources:
                    description: Resources are the defaults for each working container.
                    properties:
                      limits:
                        description: Limits are the most that the container may use.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                      requests:
                        description: Requests are what the scheduler sets aside.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: requests.cpu must not be more than limits.cpu
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.cpu)
                        || !has(self.limits.cpu) || type(self.requests.cpu) == string
                        && !self.requests.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.cpu) == string && !self.limits.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.cpu) == int ? quantity(''0'').add(int(self.requests.cpu))
                        : quantity(self.requests.cpu)).isGreaterThan((type(self.limits.cpu)
                        == int ? quantity(''0'').add(int(self.limits.cpu)) : quantity(self.limits.cpu)))'
                    - message: requests.memory must not be more than limits.memory
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.memory)
                        || !has(self.limits.memory) || type(self.requests.memory)
                        == string && !self.requests.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.memory) == string && !self.limits.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.memory) == int ? quantity(''0'').add(int(self.requests.memory))
                        : quantity(self.requests.memory)).isGreaterThan((type(self.limits.memory)
                        == int ? quantity(''0'').add(int(self.limits.memory)) : quantity(self.limits.memory)))'
                    - message: requests.ephemeral-storage must not be more than limits.ephemeral-storage
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.ephemeral__dash__storage)
                        || !has(self.limits.ephemeral__dash__storage) || type(self.requests.ephemeral__dash__storage)
                        == string && !self.requests.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.ephemeral__dash__storage) == string &&
                        !self.limits.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.ephemeral__dash__storage) == int ?
                        quantity(''0'').add(int(self.requests.ephemeral__dash__storage))
                        : quantity(self.requests.ephemeral__dash__storage)).isGreaterThan((type(self.limits.ephemeral__dash__storage)
                        == int ? quantity(''0'').add(int(self.limits.ephemeral__dash__storage))
                        : quantity(self.limits.ephemeral__dash__storage)))'
                  tolerations:
                    description: Tolerations are added after the pod's own.
                    items:
                      description: Toleration lets a pod onto nodes with a matching
                        taint.
                      properties:
                        effect:
                          description: Effect is the taint's effect. Empty matches
                            every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ""
                          type: string
                        key:
                          description: Key is the taint's key. Empty matches every
                            key.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a taint key, such as example.com/storage
                            rule: size(self) == 0 || !format.qualifiedName().validate(self).hasValue()
                        operator:
                          description: Operator is Equal (the default) or Exists.
                          enum:
                          - Equal
                          - Exists
                          - ""
                          type: string
                        tolerationSeconds:
                          description: TolerationSeconds is how long the pod stays
                            after a NoExecute taint appears. By default it stays.
                          format: int64
                          type: integer
                        value:
                          description: Value is the taint's value, for the operator
                            Equal.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: with no key, operator must be Exists
                        rule: has(self.key) && size(self.key) > 0 || has(self.operator)
                          && self.operator == 'Exists'
                      - message: with operator Exists, value must be empty
                        rule: '!has(self.value) || size(self.value) == 0 || !has(self.operator)
                          || self.operator != ''Exists'''
                      - message: with tolerationSeconds, effect must be NoExecute
                        rule: '!has(self.tolerationSeconds) || has(self.effect) &&
                          self.effect == ''NoExecute'''
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              peers:
                description: Peers are the other tools whose pods count as movers
                  and importers.
                items:
                  description: Peer is another tool that runs data-moving pods.
                  enum:
                  - VolSync
                  - CDI
                  - Velero
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              scheduling:
                description: Scheduling says which pods go to KubeStow's scheduler.
                properties:
                  maxDiskPerPod:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxDiskPerPod limits the sum of the sizes in a pod's kubestow.io/disk annotation.
                      It is a size such as 500Gi or 1.5Ti, or a number of bytes.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 500Gi or 1.5Ti, with no sign
                        and no B
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                  pods:
                    description: 'Pods is Storage (the default: pods with a replica
                      group, a disk need or a role), All or None.'
                    enum:
                    - Storage
                    - All
                    - None
                    type: string
                  schedulerName:
                    description: SchedulerName is the scheduler profile to route pods
                      to. The default is kubestow.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 63 characters, to fit in the label kubestow.io/profile
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources: {}

---
# Source: kubestow/templates/crds/kubestow.io_syncs.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: syncs.kubestow.io
spec:
  group: kubestow.io
  names:
    categories:
    - kubestow
    kind: Sync
    listKind: SyncList
    plural: syncs
    singular: sync
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.source.claimName
      name: Source
      type: string
    - jsonPath: .spec.target.claimName
      name: Target
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.lastPassTime
      name: Last Pass
      type: date
    - jsonPath: .status.lag
      name: Lag
      type: string
    - jsonPath: .status.pointInTime
      name: Point In Time
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.copyMethod
      name: Method
      priority: 1
      type: string
    - jsonPath: .status.address
      name: Address
      priority: 1
      type: string
    - jsonPath: .status.lastSnapshot.name
      name: Snapshot
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Sync keeps a copy of a claim, in this cluster or another. Whoever may create
          one can run mover pods, and expose one by a Service, in its namespace.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SyncSpec says what to copy where, and when.
            properties:
              deletionPolicy:
                description: |-
                  DeletionPolicy says what becomes of files that the source no longer has. Trash, the
                  default, keeps them aside in the target. Mirror deletes them, and Retain leaves them in place.
                enum:
                - Trash
                - Mirror
                - Retain
                type: string
              exclude:
                description: Exclude holds rsync patterns of files to neither copy
                  nor delete.
                items:
                  maxLength: 256
                  type: string
                  x-kubernetes-validations:
                  - message: must name something, and cannot contain ***, //, a control
                      character or a class such as [:alpha:]
                    rule: self.matches('[^/]') && !self.matches('[*]{3}|//|[[]:|[[:cntrl:]]')
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              keepDeleted:
                description: KeepDeleted is how long the trash keeps a file, by default
                  168h. The oldest go sooner if the target needs the room.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of whole seconds or more, such as 24h;
                    to keep nothing, use the deletionPolicy Mirror
                  rule: self.matches('^([0-9]{1,5}[smh]){1,3}$') && self.matches('[1-9]')
              maxDelete:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxDelete is how many of the target's files may be lost in an hour: a count or a
                  percentage. Mirror has 10% by default, and Trash no limit. Ten files are always allowed.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a count such as 500, or a whole percentage up to
                    100%
                  rule: 'type(self) == int ? self >= 0 && self <= 2147483647 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              pod:
                description: Pod shapes the sender's and the receiver's pods.
                properties:
                  annotations:
                    additionalProperties:
                      description: AnnotationValue is the value of an annotation.
                      maxLength: 4096
                      type: string
                    description: Annotations are added to the pod. Keys under kubestow.io/
                      and mover.kubestow.io/ are refused.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be an annotation key, such as example.com/team
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                    - message: KubeStow sets its own annotations
                      rule: self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label or of a taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels are added to the pod. Keys under kubestow.io/
                      and mover.kubestow.io/ are refused.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key, such as example.com/team
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                    - message: KubeStow sets its own labels
                      rule: self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))
                  resources:
                    description: Resources are those of the mover's container.
                    properties:
                      limits:
                        description: Limits are the most that the container may use.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                      requests:
                        description: Requests are what the scheduler sets aside.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is a number of cores, such as 2, "0.5"
                              or 100m.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores such as 2 or 100m,
                                with no sign
                              rule: 'type(self) == int ? self >= 0 && self < 1000000
                                : self.matches(''^([0-9]{1,9}m|[0-9]{1,6}([.][0-9]{1,3})?)$'')'
                          ephemeral-storage:
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is a size such as 1Gi, or
                              a number of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is a size such as 128Mi, or a number
                              of bytes.
                            maxLength: 32
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a size such as 128Mi or 1.5Gi, with
                                no sign and no B
                              rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$'')'
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: requests.cpu must not be more than limits.cpu
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.cpu)
                        || !has(self.limits.cpu) || type(self.requests.cpu) == string
                        && !self.requests.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.cpu) == string && !self.limits.cpu.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.cpu) == int ? quantity(''0'').add(int(self.requests.cpu))
                        : quantity(self.requests.cpu)).isGreaterThan((type(self.limits.cpu)
                        == int ? quantity(''0'').add(int(self.limits.cpu)) : quantity(self.limits.cpu)))'
                    - message: requests.memory must not be more than limits.memory
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.memory)
                        || !has(self.limits.memory) || type(self.requests.memory)
                        == string && !self.requests.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.memory) == string && !self.limits.memory.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.memory) == int ? quantity(''0'').add(int(self.requests.memory))
                        : quantity(self.requests.memory)).isGreaterThan((type(self.limits.memory)
                        == int ? quantity(''0'').add(int(self.limits.memory)) : quantity(self.limits.memory)))'
                    - message: requests.ephemeral-storage must not be more than limits.ephemeral-storage
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.ephemeral__dash__storage)
                        || !has(self.limits.ephemeral__dash__storage) || type(self.requests.ephemeral__dash__storage)
                        == string && !self.requests.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || type(self.limits.ephemeral__dash__storage) == string &&
                        !self.limits.ephemeral__dash__storage.matches(''^[0-9]+([.][0-9]+)?([KMGTP]i|[mkMGTP])?$'')
                        || !(type(self.requests.ephemeral__dash__storage) == int ?
                        quantity(''0'').add(int(self.requests.ephemeral__dash__storage))
                        : quantity(self.requests.ephemeral__dash__storage)).isGreaterThan((type(self.limits.ephemeral__dash__storage)
                        == int ? quantity(''0'').add(int(self.limits.ephemeral__dash__storage))
                        : quantity(self.limits.ephemeral__dash__storage)))'
                  securityContext:
                    description: |-
                      SecurityContext takes the place of the identity that KubeStow would choose: for an Import
                      or a Sync the least that can use the claim's files, and for a Dataset the user 65532.
                    properties:
                      appArmorProfile:
                        description: |-
                          appArmorProfile is the AppArmor options to use by the containers in this pod.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile loaded on the node that should be used.
                              The profile must be preconfigured on the node to work.
                              Must match the loaded name of the profile.
                              Must be set if and only if type is "Localhost".
                            type: string
                          type:
                            description: |-
                              type indicates which kind of AppArmor profile will be applied.
                              Valid options are:
                                Localhost - a profile pre-loaded on the node.
                                RuntimeDefault - the container runtime's default profile.
                                Unconfined - no AppArmor enforcement.
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        description: |-
                          A special supplemental group that applies to all containers in a pod.
                          Some volume types allow the Kubelet to change the ownership of that volume
                          to be owned by the pod:

                          1. The owning GID will be the FSGroup
                          2. The setgid bit is set (new files created in the volume will be owned by FSGroup)
                          3. The permission bits are OR'd with rw-rw----

                          If unset, the Kubelet will not modify the ownership and permissions of any volume.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        description: |-
                          fsGroupChangePolicy defines behavior of changing ownership and permission of the volume
                          before being exposed inside Pod. This field will only apply to
                          volume types which support fsGroup based ownership(and permissions).
                          It will have no effect on ephemeral volume types such as: secret, configmaps
                          and emptydir.
                          Valid values are "OnRootMismatch" and "Always". If not specified, "Always" is used.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      runAsGroup:
                        description: |-
                          The GID to run the entrypoint of the container process.
                          Uses runtime default if unset.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence
                          for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: |-
                          Indicates that the container must run as a non-root user.
                          If true, the Kubelet will validate the image at runtime to ensure that it
                          does not run as UID 0 (root) and fail to start the container if it does.
                          If unset or false, no such validation will be performed.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                        type: boolean
                      runAsUser:
                        description: |-
                          The UID to run the entrypoint of the container process.
                          Defaults to user specified in image metadata if unspecified.
                          May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence
                          for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        description: |-
                          seLinuxChangePolicy defines how the container's SELinux label is applied to all volumes used by the Pod.
                          It has no effect on nodes that do not support SELinux or to volumes does not support SELinux.
                          Valid values are "MountOption" and "Recursive".

                          "Recursive" means relabeling of all files on all Pod volumes by the container runtime.
                          This may be slow for large volumes, but allows mixing privileged and unprivileged Pods sharing the same volume on the same node.

                          "MountOption" mounts all eligible Pod volumes with `-o context` mount option.
                          This requires all Pods that share the same volume to use the same SELinux label.
                          It is not possible to share the same volume among privileged and unprivileged Pods.
                          Eligible volumes are in-tree FibreChannel and iSCSI volumes, and all CSI volumes
                          whose CSI driver announces SELinux support by setting spec.seLinuxMount: true in their
                          CSIDriver instance. Other volumes are always re-labelled recursively.

                          If not specified, "MountOption" is used.

                          This field affects only Pods that have SELinux label set, either in PodSecurityContext or in SecurityContext of all containers.

                          All Pods that use the same volume should use the same seLinuxChangePolicy, otherwise some pods can get stuck in ContainerCreating state.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      seLinuxOptions:
                        description: |-
                          The SELinux context to be applied to all containers.
                          If unspecified, the container runtime will allocate a random SELinux context for each
                          container.  May also be set in SecurityContext.  If set in
                          both SecurityContext and PodSecurityContext, the value specified in SecurityContext
                          takes precedence for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          level:
                            description: Level is SELinux level label that applies
                              to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies
                              to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies
                              to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies
                              to the container.
                            type: string
                        type: object
                      seccompProfile:
                        description: |-
                          The seccomp options to use by the containers in this pod.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile defined in a file on the node should be used.
                              The profile must be preconfigured on the node to work.
                              Must be a descending path, relative to the kubelet's configured seccomp profile location.
                              Must be set if type is "Localhost". Must NOT be set for any other type.
                            type: string
                          type:
                            description: |-
                              type indicates which kind of seccomp profile will be applied.
                              Valid options are:

                              Localhost - a profile defined in a file on the node should be used.
                              RuntimeDefault - the container runtime default profile should be used.
                              Unconfined - no profile should be applied.
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        description: |-
                          A list of groups applied to the first process run in each container, in
                          addition to the container's primary GID and fsGroup (if specified).  If
                          the SupplementalGroupsPolicy feature is enabled, the
                          supplementalGroupsPolicy field determines whether these are in addition
                          to or instead of any group memberships defined in the container image.
                          If unspecified, no additional groups are added, though group memberships
                          defined in the container image may still be used, depending on the
                          supplementalGroupsPolicy field.
                          Note that this field cannot be set when spec.os.name is windows.
                        items:
                          format: int64
                          type: integer
                        type: array
                        x-kubernetes-list-type: atomic
                      supplementalGroupsPolicy:
                        description: |-
                          Defines how supplemental groups of the first container processes are calculated.
                          Valid values are "Merge" and "Strict". If not specified, "Merge" is used.
                          (Alpha) Using the field requires the SupplementalGroupsPolicy feature gate to be enabled
                          and the container runtime must implement support for this feature.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      sysctls:
                        description: |-
                          Sysctls hold a list of namespaced sysctls used for the pod. Pods with unsupported
                          sysctls (by the container runtime) might fail to launch.
                          Note that this field cannot be set when spec.os.name is windows.
                        items:
                          description: Sysctl defines a kernel parameter to be set
                          properties:
                            name:
                              description: Name of a property to set
                              type: string
                            value:
                              description: Value of a property to set
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      windowsOptions:
                        description: |-
                          The Windows specific settings applied to all containers.
                          If unspecified, the options within a container's SecurityContext will be used.
                          If set in both SecurityContext and PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is linux.
                        properties:
                          gmsaCredentialSpec:
                            description: |-
                              GMSACredentialSpec is where the GMSA admission webhook
                              (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the
                              GMSA credential spec named by the GMSACredentialSpecName field.
                            type: string
                          gmsaCredentialSpecName:
                            description: GMSACredentialSpecName is the name of the
                              GMSA credential spec to use.
                            type: string
                          hostProcess:
                            description: |-
                              HostProcess determines if a container should be run as a 'Host Process' container.
                              All of a Pod's containers must have the same effective HostProcess value
                              (it is not allowed to have a mix of HostProcess containers and non-HostProcess containers).
                              In addition, if HostProcess is true then HostNetwork must also be set to true.
                            type: boolean
                          runAsUserName:
                            description: |-
                              The UserName in Windows to run the entrypoint of the container process.
                              Defaults to the user specified in image metadata if unspecified.
                              May also be set in PodSecurityContext. If set in both SecurityContext and
                              PodSecurityContext, the value specified in SecurityContext takes precedence.
                            type: string
                        type: object
                    type: object
                  serviceAccountName:
                    description: ServiceAccountName is for workload identity and image
                      pull secrets. The pod gets no API token.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tolerations:
                    description: Tolerations let the pod onto tainted nodes. The Profile's
                      are added after them.
                    items:
                      description: Toleration lets a pod onto nodes with a matching
                        taint.
                      properties:
                        effect:
                          description: Effect is the taint's effect. Empty matches
                            every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ""
                          type: string
                        key:
                          description: Key is the taint's key. Empty matches every
                            key.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a taint key, such as example.com/storage
                            rule: size(self) == 0 || !format.qualifiedName().validate(self).hasValue()
                        operator:
                          description: Operator is Equal (the default) or Exists.
                          enum:
                          - Equal
                          - Exists
                          - ""
                          type: string
                        tolerationSeconds:
                          description: TolerationSeconds is how long the pod stays
                            after a NoExecute taint appears. By default it stays.
                          format: int64
                          type: integer
                        value:
                          description: Value is the taint's value, for the operator
                            Equal.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: with no key, operator must be Exists
                        rule: has(self.key) && size(self.key) > 0 || has(self.operator)
                          && self.operator == 'Exists'
                      - message: with operator Exists, value must be empty
                        rule: '!has(self.value) || size(self.value) == 0 || !has(self.operator)
                          || self.operator != ''Exists'''
                      - message: with tolerationSeconds, effect must be NoExecute
                        rule: '!has(self.tolerationSeconds) || has(self.effect) &&
                          self.effect == ''NoExecute'''
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              retry:
                description: |-
                  Retry applies to each of the two movers. Unless the trigger is manual, the
                  limit and the deadline count from the first of a run of failures.
                properties:
                  deadline:
                    description: Deadline is how long all attempts and waits may take
                      together.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 30s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && self.matches('[1-9]')
                  initialBackoff:
                    description: InitialBackoff is the first pause. The default is
                      10s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 100ms, such as 10s or
                        1m30s
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('100ms')
                  limit:
                    description: Limit is how many times to retry after a first failure.
                      With 0 there is one attempt.
                    format: int32
                    minimum: 0
                    type: integer
                  maxBackoff:
                    description: MaxBackoff is the longest pause. The default is 6m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 100ms, such as 10s or
                        1m30s
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('100ms')
                type: object
                x-kubernetes-validations:
                - message: initialBackoff must not be more than maxBackoff
                  rule: '!has(self.initialBackoff) || !has(self.maxBackoff) || !self.initialBackoff.matches(''^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$'')
                    || !self.maxBackoff.matches(''^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$'')
                    || duration(self.initialBackoff) <= duration(self.maxBackoff)'
              snapshots:
                description: Snapshots asks for VolumeSnapshots of the target claim.
                properties:
                  every:
                    description: Every is the least time from one snapshot to the
                      next.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of whole seconds or more, such as
                        15m or 1h30m
                      rule: self.matches('^([0-9]{1,5}[smh]){1,3}$') && self.matches('[1-9]')
                  keep:
                    description: Keep is how many good snapshots stay, by default
                      3.
                    format: int32
                    maximum: 250
                    minimum: 1
                    type: integer
                  timeout:
                    description: Timeout is how long the transfer waits for a snapshot
                      to be cut, by default 1m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 30m
                      rule: self.matches('^([0-9]{1,5}[smh]){1,3}$') && duration(self)
                        >= duration('1s') && duration(self) <= duration('30m')
                  volumeSnapshotClassName:
                    description: VolumeSnapshotClassName is the cluster's default
                      class if it is left out.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
              source:
                description: 'Source is where the files come from: a claim, or a sender
                  elsewhere.'
                properties:
                  claimName:
                    description: ClaimName is a claim in the same namespace. It is
                      only read.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  copyMethod:
                    description: |-
                      CopyMethod is Snapshot to read each pass from a snapshot, which makes the copy a point in
                      time, or Direct to read the claim itself. The default is Snapshot under a schedule or a
                      manual trigger if the claim's driver has a default snapshot class, and otherwise Direct.
                    enum:
                    - Snapshot
                    - Direct
                    type: string
                  listen:
                    description: Listen waits for a sender in another cluster or namespace.
                    properties:
                      secretRef:
                        description: SecretRef has tls.crt and tls.key of a server,
                          and ca.crt that signed the sender's certificate.
                        properties:
                          name:
                            description: Name is the Secret's.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                      service:
                        description: Service is how the sender reaches the receiver.
                        properties:
                          annotations:
                            additionalProperties:
                              description: AnnotationValue is the value of an annotation.
                              maxLength: 4096
                              type: string
                            description: Annotations are added to the Service, as
                              for a load balancer.
                            maxProperties: 32
                            type: object
                            x-kubernetes-validations:
                            - message: each key must be an annotation key, such as
                                example.com/team
                              rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                            - message: KubeStow sets its own annotations
                              rule: self.all(key, !key.startsWith('kubestow.io/')
                                && !key.startsWith('mover.kubestow.io/'))
                          port:
                            description: Port is 9181 by default.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          type:
                            description: Type is ClusterIP by default.
                            enum:
                            - ClusterIP
                            - NodePort
                            - LoadBalancer
                            type: string
                        type: object
                    required:
                    - secretRef
                    type: object
                  volumeSnapshotClassName:
                    description: VolumeSnapshotClassName is the driver's default class
                      if it is left out. Giving it asks for the copyMethod Snapshot,
                      unless that is Direct.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give exactly one of claimName and listen
                  rule: has(self.claimName) != has(self.listen)
                - message: copyMethod and volumeSnapshotClassName belong on the Sync
                    that has the source claim
                  rule: has(self.claimName) || (!has(self.copyMethod) && !has(self.volumeSnapshotClassName))
              suspend:
                description: Suspend removes the mover pods. The guard on the target
                  claim stays on.
                type: boolean
              target:
                description: 'Target is where they go: a claim, or a receiver elsewhere.'
                properties:
                  claimName:
                    description: ClaimName is a claim in the same namespace, of the
                      source's volumeMode. It cannot be changed.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  remote:
                    description: Remote dials a receiver in another cluster or namespace.
                    properties:
                      address:
                        description: Address is a host and a port.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: must be a host and a port, such as sync.example:9181
                          rule: self.matches('^([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9.])?|[[][0-9A-Fa-f:.]+[]]):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])$')
                      secretRef:
                        description: SecretRef has tls.crt and tls.key of a client,
                          and ca.crt that signed the receiver's certificate.
                        properties:
                          name:
                            description: Name is the Secret's.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                      serverName:
                        description: ServerName is sent by SNI, and the receiver's
                          certificate must have it. The default is the address's host.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - address
                    - secretRef
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give exactly one of claimName and remote
                  rule: has(self.claimName) != has(self.remote)
                - message: 'claimName is immutable: delete the Sync and create it
                    again'
                  rule: has(self.claimName) == has(oldSelf.claimName) && (!has(self.claimName)
                    || self.claimName == oldSelf.claimName)
              trigger:
                description: Trigger is always by default, or every five minutes if
                  the source asks for snapshots.
                maxProperties: 1
                properties:
                  always:
                    description: Always passes whenever files change.
                    type: object
                  manual:
                    description: Manual is a token. Each new one gives one pass.
                    maxLength: 100
                    minLength: 1
                    pattern: ^[^[:cntrl:]]*$
                    type: string
                  schedule:
                    description: Schedule is five cron fields in UTC, a name such
                      as @hourly, or @every and a duration.
                    maxLength: 256
                    type: string
                    x-kubernetes-validations:
                    - message: must be five cron fields in UTC, such as '0 * * * *',
                        with Sunday as 0; or a name such as @hourly; or such as '@every
                        10m'
                      rule: self.matches('^(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|@every
                        ([1-9][0-9]{0,4}[smh]){1,3}|(([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?)(,(([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?))*
                        +(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?)(,(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?))*
                        +(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?)(,(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?))*
                        +(([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/[1-9][0-9]?)?)(,(([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/[1-9][0-9]?)?))*
                        +(([*?]|([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/[1-9][0-9]?)?)(,(([*?]|([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/[1-9][0-9]?)?))*)$')
                type: object
            required:
            - source
            - target
            type: object
            x-kubernetes-validations:
            - message: at least one of source and target must be a claim
              rule: has(self.source.claimName) || has(self.target.claimName)
            - message: source and target must be different claims
              rule: '!has(self.source.claimName) || !has(self.target.claimName) ||
                self.source.claimName != self.target.claimName'
            - message: deletionPolicy, keepDeleted, maxDelete and snapshots belong
                on the Sync that has the target claim
              rule: has(self.target.claimName) || (self.?deletionPolicy.orValue('Retain')
                == 'Retain' && !has(self.keepDeleted) && !has(self.maxDelete) && !has(self.snapshots))
            - message: snapshots.every is required, except with a manual trigger,
                which takes one snapshot for each pass and allows none
              rule: '!has(self.snapshots) || has(self.snapshots.every) != self.?trigger.?manual.hasValue()'
            - message: 'a snapshot cannot follow every change: give the trigger a
                schedule, such as ''@every 5m'', or use the copyMethod Direct'
              rule: '!self.?trigger.?always.hasValue() || self.source.?copyMethod.orValue(has(self.source.volumeSnapshotClassName)
                ? ''Snapshot'' : ''Direct'') == ''Direct'''
          status:
            default:
              observedGeneration: 0
            description: SyncStatus is what was last observed. Its figures are up
              to a minute old.
            properties:
              address:
                description: 'Address is where the receiver listens. For a NodePort
                  it has no host: use any node''s.'
                type: string
              bytesSent:
                description: BytesSent counts what the latest mover sent or received,
                  listings included.
                format: int64
                type: integer
              conditions:
                description: Conditions are Ready and, while they apply, Reconciling
                  or Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              copyMethod:
                description: CopyMethod is the one in effect. Only the Sync that has
                  the source claim shows it.
                enum:
                - Snapshot
                - Direct
                type: string
              lag:
                description: Lag is the age of the oldest change that the target may
                  lack. It is absent while no mover answers.
                type: string
              lastManual:
                description: LastManual is the last manual token whose pass is complete.
                type: string
              lastPassTime:
                description: LastPassTime is when the last complete pass ended.
                format: date-time
                type: string
              lastSnapshot:
                description: LastSnapshot is the newest good one.
                properties:
                  name:
                    description: Name is the VolumeSnapshot's.
                    type: string
                  time:
                    description: Time is when it was taken.
                    format: date-time
                    type: string
                required:
                - name
                - time
                type: object
              nextRetryTime:
                description: NextRetryTime is present during a backoff.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              passes:
                description: Passes counts the complete passes of the latest mover,
                  or those from snapshots.
                format: int64
                type: integer
              pointInTime:
                description: PointInTime is the moment of the source that the copy
                  is. It is absent unless the copy is one.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 47 characters and no dot, to fit in
            the names of a Service and of snapshots
          rule: size(self.metadata.name) <= 47 && !self.metadata.name.contains('.')
    selectableFields:
    - jsonPath: .spec.target.claimName
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: kubestow/templates/agent/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
rules:
  # The admission policy stow-agent narrows the writes to the agent's own node.
  # Where OwnerReferencesPermissionEnforcement is on, setting the owner of an
  # existing NodeDisk, such as one restored from a backup, needs delete.
  - apiGroups: [kubestow.io]
    resources: [nodedisks]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [nodes, persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes/stats]
    verbs: [get]

---
# Source: kubestow/templates/manager/dataset-rbac.yaml
# The admission policy stow-manager-datasets narrows every write here to what belongs to a Dataset.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-datasets
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [kubestow.io]
    resources: [datasets]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubestow.io]
    resources: [datasets/status]
    verbs: [patch]
  - apiGroups: [kubestow.io]
    resources: [nodedisks]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch, create, delete]

---
# Source: kubestow/templates/manager/failover-rbac.yaml
# What failover needs beside import-rbac.yaml. failover-policy.yaml and mover-policy.yaml narrow its writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-failover
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [get, list, watch]
  # Those of kubelets. A Role would have to be in kube-node-lease, where a GitOps project may not write.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, list, watch, patch, delete]
  # To tell Kubernetes at once that a lost node has given up a volume.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]

---
# Source: kubestow/templates/manager/import-rbac.yaml
# What the Import controller needs. mover-policy.yaml, import-policy.yaml and dataset-policy.yaml narrow its writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-imports
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [kubestow.io]
    resources: [imports]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [kubestow.io]
    resources: [imports/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  # To hand a filled volume to the claim that names an Import.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, patch]
  # It creates and deletes movers, and removes its scheduling gate from other pods.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  # To bind a claim where its consumer can run.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  # Only events say that a mover waits for a Secret or a mount.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]

---
# Source: kubestow/templates/manager/promise-rbac.yaml
# To evict pods that write past their promise of disk. promise-policy.yaml narrows it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-promises
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]

---
# Source: kubestow/templates/manager/rbac-profiles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-profiles
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  # A Profile's settings must not get a pod refused for a missing class or by a LimitRange.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list, watch]
  # To gate the pods of a claim that an Import has yet to fill.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [kubestow.io]
    resources: [imports]
    verbs: [list, watch]
  # To warn of maxDatasetStorage.
  - apiGroups: [kubestow.io]
    resources: [datasets]
    verbs: [list]

---
# Source: kubestow/templates/manager/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [kubestow.io]
    resources: [profiles]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # To route the pods whose claims are provisioned from a pool, and to classify volumes for fencing.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]
  # To see whether a held pod's rollout surges.
  - apiGroups: [apps]
    resources: [replicasets, deployments, daemonsets]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kubestow]
    verbs: [list, watch, patch]

---
# Source: kubestow/templates/manager/sidecar-rbac.yaml
# What the OnDemandSidecar controller needs. sidecar-policy.yaml narrows its writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-sidecars
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [kubestow.io]
    resources: [ondemandsidecars]
    verbs: [list, watch, patch]
  - apiGroups: [kubestow.io]
    resources: [ondemandsidecars/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, patch]
  # It tries each sidecar in a dry run.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create]
  # To tell that a demand kind is being uninstalled.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]

---
# Source: kubestow/templates/manager/sidecar-rbac.yaml
# Kubernetes fills in the rules, from the ClusterRoles that have this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-demand
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {kubestow.io/aggregate-to-demand: "true"}

---
# Source: kubestow/templates/manager/sync-rbac.yaml
# What the Sync controller needs beside import-rbac.yaml. sync-policy.yaml narrows its writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-syncs
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [kubestow.io]
    resources: [syncs]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubestow.io]
    resources: [syncs/status]
    verbs: [patch]
  # Not patch or delete, whose answers can give away what a Secret holds.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, update]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, update]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [list]
  # So that a class which retains its snapshots does not keep a temporary one for each pass.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [patch]

---
# Source: kubestow/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
rules:
  - apiGroups: [kubestow.io]
    resources: [nodedisks, profiles, datasets]
    verbs: [list, watch]

---
# Source: kubestow/templates/user-roles.yaml
# Reading a cluster-scoped kind takes a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-view
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kubestow.io]
    resources: [nodedisks, ondemandsidecars, profiles, datasets, imports, syncs]
    verbs: [get, list, watch]

---
# Source: kubestow/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-edit
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [kubestow.io]
    resources: [datasets, imports, syncs]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [kubestow.io]
    resources: [datasets/scale]
    verbs: [get, update, patch]

---
# Source: kubestow/templates/user-roles.yaml
# Not aggregated to edit or admin: a Profile limits those very users.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-profile-editor
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
rules:
  - apiGroups: [kubestow.io]
    resources: [profiles]
    verbs: [get, list, watch, create, update, patch, delete]

---
# Source: kubestow/templates/user-roles.yaml
# All that kubectl stow explain, status, doctor, nodes and check read. It has no Secret, and no right to write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-inspect
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
rules:
  - apiGroups: [kubestow.io]
    resources: [nodedisks, profiles, datasets, imports, syncs]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses]
    verbs: [get, list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kubestow]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubestow-manager, kubestow-scheduler]
    verbs: [get]
  # It tells which namespace KubeStow is in.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [stow-manager]
    verbs: [get]

---
# Source: kubestow/templates/agent/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-agent}
subjects:
  - kind: ServiceAccount
    name: stow-agent
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/dataset-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-datasets
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-datasets}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/failover-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-failover
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-failover}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/import-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-imports
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-imports}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/promise-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-promises
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-promises}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/rbac-profiles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-profiles
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-profiles}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/sidecar-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-sidecars
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-sidecars}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/sidecar-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-demand
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-demand}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/sync-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-syncs
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-syncs}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-scheduler}
subjects:
  - kind: ServiceAccount
    name: stow-scheduler
    namespace: "kubestow-system"

---
# Source: kubestow/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-scheduler-as-kube-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - kind: ServiceAccount
    name: stow-scheduler
    namespace: "kubestow-system"

---
# Source: kubestow/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-scheduler-as-volume-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - kind: ServiceAccount
    name: stow-scheduler
    namespace: "kubestow-system"

---
# Source: kubestow/templates/agent/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
  namespace: "kubestow-system"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubestow-survey]
    verbs: [get, list, watch]
  # The node's heartbeat. The admission policy stow-agent narrows this too.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, patch, delete]

---
# Source: kubestow/templates/manager/failover-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stow-manager-failover
  namespace: "kubestow-system"
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [stow-manager-failover]
    verbs: [get, patch]
  # The agents' heartbeats, and its own pulse.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [stow-manager-pulse]
    verbs: [patch]
  # To take a manager on a silent node out of the webhook's Service.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]

---
# Source: kubestow/templates/manager/identity.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stow-manager-identity
  namespace: "kubestow-system"
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [stow-manager-identity]
    # Limited by name, create works only through server-side apply.
    verbs: [get, update, patch, create]

---
# Source: kubestow/templates/manager/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
  namespace: "kubestow-system"
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [stow-manager-tls]
    # Limited by name, create works only through server-side apply.
    verbs: [list, watch, update, patch, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubestow-manager]
    verbs: [get, update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]

---
# Source: kubestow/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
  namespace: "kubestow-system"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubestow-scheduler, kubestow-survey]
    verbs: [get, update]
  # The admission policy stow-scheduler-placeholders narrows this to pods that do nothing.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  # It owns those pods.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [stow-scheduler]
    verbs: [get]

---
# Source: kubestow/templates/agent/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
  namespace: "kubestow-system"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stow-agent}
subjects:
  - kind: ServiceAccount
    name: stow-agent
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/failover-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-manager-failover
  namespace: "kubestow-system"
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stow-manager-failover}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/identity.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-manager-identity
  namespace: "kubestow-system"
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stow-manager-identity}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
  namespace: "kubestow-system"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stow-manager}
subjects:
  - kind: ServiceAccount
    name: stow-manager
    namespace: "kubestow-system"

---
# Source: kubestow/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
  namespace: "kubestow-system"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stow-scheduler}
subjects:
  - kind: ServiceAccount
    name: stow-scheduler
    namespace: "kubestow-system"

---
# Source: kubestow/templates/scheduler/rbac.yaml
# Lets the scheduler authenticate those who read its metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-scheduler-authentication-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - kind: ServiceAccount
    name: stow-scheduler
    namespace: "kubestow-system"

---
# Source: kubestow/templates/manager/deployment.yaml
apiVersion: v1
kind: Service
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
  namespace: "kubestow-system"
spec:
  selector:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/component: manager
  ports:
    - {name: webhook, port: 443, targetPort: webhook}

---
# Source: kubestow/templates/agent/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
  namespace: "kubestow-system"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kubestow
      app.kubernetes.io/component: agent
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubestow
        app.kubernetes.io/instance: "kubestow"
        app.kubernetes.io/version: "v0.1.0"
        app.kubernetes.io/component: agent
      annotations:
        checksum/config: "2fd5ddefc1f40506b56e8e04e8a5560b3a9ccad35ae3568d3eb0cb669a6e33d7"
    spec:
      serviceAccountName: stow-agent
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-node-critical
      tolerations:
      - operator: Exists
      # Only root keeps an added capability.
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          command:
          - stow-agent
          image: localhost/kubestow:v0.1.0
          imagePullPolicy: IfNotPresent
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              add:
              - DAC_OVERRIDE
              - FOWNER
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - --config=/etc/kubestow/config.yaml
            - --host-root=/host
            - --metrics-bind-address=:8080
            - --kubelet-summary=true
            - --kubelet-insecure-tls=false
            - --dataset-check-interval=24h
            - --dataset-check-rate=32Mi
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_UID
              valueFrom:
                fieldRef: {fieldPath: metadata.uid}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/kubestow, readOnly: true}
            - name: pool-0
              readOnly: true
              mountPath: "/host/var/lib/kubelet/pods"
              recursiveReadOnly: IfPossible
            - name: pool-1
              readOnly: false
              mountPath: "/host/var/lib/kubestow/data"
              mountPropagation: HostToContainer
      volumes:
        - name: config
          configMap: {name: stow-agent}
        - name: pool-0
          hostPath:
            path: "/var/lib/kubelet/pods"
            # A wrong path for kubelet's root must fail, not measure some other disk.
            type: Directory
        - name: pool-1
          hostPath:
            path: "/var/lib/kubestow/data"
            type: DirectoryOrCreate

---
# Source: kubestow/templates/manager/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stow-manager
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
  namespace: "kubestow-system"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kubestow
      app.kubernetes.io/component: manager
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubestow
        app.kubernetes.io/instance: "kubestow"
        app.kubernetes.io/version: "v0.1.0"
        app.kubernetes.io/component: manager
    spec:
      serviceAccountName: stow-manager
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kubestow
              app.kubernetes.io/component: manager
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kubestow
              app.kubernetes.io/component: manager
      containers:
        - name: manager
          image: "localhost/kubestow:v0.1.0"
          imagePullPolicy: IfNotPresent
          command: [stow-manager]
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - --namespace=kubestow-system
            - --webhook-bind-address=:9443
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --leader-elect=true
            - --evict-overruns=true
            - --rotate-certificate=true
            - --mover-image=localhost/kubestow:v0.1.0
            - --mover-image-pull-policy=IfNotPresent
            - --pools=data,node
            - --scheduler-names=kubestow
            - --failover-dry-run=false
            - --failover-max-lost-nodes=34%
            - --failover-settle-time=20s
            - --failover-pods-per-minute=120
            - --failover-initial-backoff=30s
            - --failover-max-backoff=10m
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          # Keep answering until every API server has dropped this endpoint.
          lifecycle:
            preStop:
              sleep: {seconds: 5}

---
# Source: kubestow/templates/scheduler/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stow-scheduler
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
  namespace: "kubestow-system"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kubestow
      app.kubernetes.io/component: scheduler
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubestow
        app.kubernetes.io/instance: "kubestow"
        app.kubernetes.io/version: "v0.1.0"
        app.kubernetes.io/component: scheduler
      annotations:
        checksum/config: "b8433b84512379292ec37cc55f1c11bf5a59fe1379c0ceafc9365d46127f19a2"
    spec:
      serviceAccountName: stow-scheduler
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kubestow
              app.kubernetes.io/component: scheduler
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kubestow
              app.kubernetes.io/component: scheduler
      containers:
        - name: scheduler
          image: "localhost/kubestow:v0.1.0"
          imagePullPolicy: IfNotPresent
          command: [stow-scheduler]
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - --config=/etc/kubestow/config.yaml
            - --secure-port=10259
            - "--placeholder-image=localhost/kubestow:v0.1.0"
          ports:
            - {name: metrics, containerPort: 10259}
          startupProbe:
            httpGet: {path: /livez, port: metrics, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /livez, port: metrics, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/kubestow, readOnly: true}
      volumes:
        - name: config
          configMap: {name: stow-scheduler}

---
# Source: kubestow/templates/manager/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kubestow
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
webhooks:
  - name: mutate-pods.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /mutate-pods
    failurePolicy: Fail
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    # A later webhook may add a container that has a disk need, or a role label.
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    matchConditions:
      - name: needs-the-manager
        expression: >-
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
              !containers.exists(c, c.?securityContext.?privileged.orValue(false) || c.?securityContext.?capabilities.?add.orValue([]).exists(a, a.upperAscii() in ['ALL', 'SYS_ADMIN', 'CAP_SYS_ADMIN'])) && (
                v.?nfs.?readOnly.orValue(false) ||
                (has(v.hostPath) && v.hostPath.?type.orValue('') != 'BlockDevice' || has(v.nfs)) &&
                containers.exists(c, c.?volumeMounts.orValue([]).exists(m, m.name == v.name)) &&
                containers.all(c, c.?volumeMounts.orValue([]).all(m, m.name != v.name || m.?readOnly.orValue(false) && (
                  has(v.nfs) || v.hostPath.?type.orValue('') in ['File', 'FileOrCreate', 'Socket', 'CharDevice'] ||
                  v.hostPath.?path.orValue('').matches('^/(etc|proc|sys|lib|usr/lib|usr/share)(/|$)') || m.?recursiveReadOnly.orValue('') == 'Enabled')))))) ||
            containers.exists(c, !quantity(c.?resources.?requests[?'ephemeral-storage'].orValue('0')).isLessThan(quantity('1Gi')))))
  - name: inject-sidecars.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /inject-sidecars
    # The controller repairs the pods that were admitted meanwhile.
    failurePolicy: Ignore
    # A later webhook may add the label that a sidecar selects.
    reinvocationPolicy: IfNeeded
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/sidecars, operator: In, values: [enabled]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
  # It has no condition. A later webhook may give a plain pod a volume, and the API
  # server then calls only those again that it called at first and that still match.
  - name: mutate-if-up.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /mutate-if-up
    failurePolicy: Ignore
    timeoutSeconds: 2
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    reinvocationPolicy: IfNeeded

---
# Source: kubestow/templates/manager/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kubestow
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
webhooks:
  - name: validate-pods.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /validate-pods
    failurePolicy: Fail
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      # A status update can change labels and annotations too, and an ephemeral container may write a volume.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/status, pods/ephemeralcontainers]
        operations: [UPDATE]
        scope: Namespaced
    # Any other update, such as removing a finalizer, never waits for the manager.
    # The webhook refuses to take the fencing gate off a held pod, so it must not see the manager do that.
    # Nor need it see the manager open a Sync's lock.
    matchConditions:
      - name: needs-the-manager
        expression: >-
          request.operation != 'CREATE' ||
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
              !containers.exists(c, c.?securityContext.?privileged.orValue(false) || c.?securityContext.?capabilities.?add.orValue([]).exists(a, a.upperAscii() in ['ALL', 'SYS_ADMIN', 'CAP_SYS_ADMIN'])) && (
                v.?nfs.?readOnly.orValue(false) ||
                (has(v.hostPath) && v.hostPath.?type.orValue('') != 'BlockDevice' || has(v.nfs)) &&
                containers.exists(c, c.?volumeMounts.orValue([]).exists(m, m.name == v.name)) &&
                containers.all(c, c.?volumeMounts.orValue([]).all(m, m.name != v.name || m.?readOnly.orValue(false) && (
                  has(v.nfs) || v.hostPath.?type.orValue('') in ['File', 'FileOrCreate', 'Socket', 'CharDevice'] ||
                  v.hostPath.?path.orValue('').matches('^/(etc|proc|sys|lib|usr/lib|usr/share)(/|$)') || m.?recursiveReadOnly.orValue('') == 'Enabled')))))) ||
            containers.exists(c, !quantity(c.?resources.?requests[?'ephemeral-storage'].orValue('0')).isLessThan(quantity('1Gi')))))
      - name: created-or-our-keys-changed
        expression: >-
          request.operation == 'CREATE' ||
          object.spec.?ephemeralContainers.orValue([]).exists(c, !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name) &&
            (has(c.volumeMounts) || has(c.volumeDevices) || c.?securityContext.?privileged.orValue(false) || c.?securityContext.?capabilities.?add.orValue([]).exists(a, a.upperAscii() in ['ALL', 'SYS_ADMIN', 'CAP_SYS_ADMIN']))) ||
          oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kubestow.io/import') &&
          !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kubestow.io/import') ||
          oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name in ['kubestow.io/fencing', 'kubestow.io/sync'] &&
            !object.spec.?schedulingGates.orValue([]).exists(kept, kept.name == g.name)) &&
          request.userInfo.username != 'system:serviceaccount:kubestow-system:stow-manager' ||
          oldObject.metadata.?annotations[?'kubestow.io/fencing'].orValue('') in ['Mixed', 'Unfenced'] &&
          object.spec.?tolerations.orValue([]) != oldObject.spec.?tolerations.orValue([]) || [
            [object.metadata.?labels.orValue({}), oldObject.metadata.?labels.orValue({})],
            [object.metadata.?annotations.orValue({}), oldObject.metadata.?annotations.orValue({})]
          ].exists(p, p[0] != p[1] && (
            p[0].exists(k, k.lowerAscii().startsWith('kubestow.io/') && (!(k in p[1]) || p[0][k] != p[1][k])) ||
            p[1].exists(k, k.lowerAscii().startsWith('kubestow.io/') && !(k in p[0]))))
  - name: guard-pods.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /guard-pods
    failurePolicy: Fail
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: is-not-kubelet-or-manager
        expression: >-
          !request.userInfo.username.startsWith('system:node:') &&
          request.userInfo.username != 'system:serviceaccount:kubestow-system:stow-manager'
      - name: removes-a-running-pod
        expression: >-
          request.operation == 'CREATE' ||
          oldObject.spec.?nodeName.orValue('') != '' && !(oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed']) &&
          (request.operation == 'DELETE' ?
            dyn(request.options).?gracePeriodSeconds.orValue(oldObject.spec.?terminationGracePeriodSeconds.orValue(1)) == 0 :
            object.?status.?phase.orValue('') == 'Failed' && object.status.?conditions.orValue([]).exists(c, c.?reason.orValue('') == 'DeletionByPodGC'))
      - name: needs-the-manager
        expression: >-
          (request.operation == 'CREATE' ? object.?deleteOptions.?gracePeriodSeconds.orValue(1) == 0 :
          oldObject.metadata.?annotations[?'kubestow.io/applied'].orValue('').split(',').exists(a, a in ['hold', 'turn']))
  - name: guard-if-up.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /guard-if-up
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: is-not-kubelet-or-manager
        expression: >-
          !request.userInfo.username.startsWith('system:node:') &&
          request.userInfo.username != 'system:serviceaccount:kubestow-system:stow-manager'
      - name: removes-a-running-pod
        expression: >-
          request.operation == 'CREATE' ||
          oldObject.spec.?nodeName.orValue('') != '' && !(oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed']) &&
          (request.operation == 'DELETE' ?
            dyn(request.options).?gracePeriodSeconds.orValue(oldObject.spec.?terminationGracePeriodSeconds.orValue(1)) == 0 :
            object.?status.?phase.orValue('') == 'Failed' && object.status.?conditions.orValue([]).exists(c, c.?reason.orValue('') == 'DeletionByPodGC'))
      - name: is-plain
        expression: >-
          !(request.operation == 'CREATE' ? object.?deleteOptions.?gracePeriodSeconds.orValue(1) == 0 :
          oldObject.metadata.?annotations[?'kubestow.io/applied'].orValue('').split(',').exists(a, a in ['hold', 'turn']))
  - name: warn-workloads.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /warn-workloads
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: created-or-spec-changed
        expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  - name: warn-imports.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /warn-imports
    failurePolicy: Ignore
    timeoutSeconds: 3
    rules:
      - apiGroups: [kubestow.io]
        apiVersions: [v1alpha1]
        resources: [imports]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: created-or-spec-changed
        expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  - name: warn-datasets.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /warn-datasets
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - apiGroups: [kubestow.io]
        apiVersions: [v1alpha1]
        resources: [datasets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: created-or-spec-changed
        expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  - name: warn-namespaces.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /warn-namespaces
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: created-or-profile-changed
        expression: >-
          request.operation == 'CREATE' ||
          object.metadata.?labels[?'kubestow.io/profile'] != oldObject.metadata.?labels[?'kubestow.io/profile']
  - name: warn-profiles.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /warn-profiles
    failurePolicy: Ignore
    timeoutSeconds: 3
    rules:
      - apiGroups: [kubestow.io]
        apiVersions: [v1alpha1]
        resources: [profiles]
        operations: [CREATE, UPDATE, DELETE]
        scope: Cluster
  - name: validate-sidecars.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /validate-sidecars
    failurePolicy: Fail
    rules:
      - apiGroups: [kubestow.io]
        apiVersions: [v1alpha1]
        resources: [ondemandsidecars]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: created-or-spec-changed
        expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  - name: validate-if-up.kubestow.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        namespace: "kubestow-system"
        name: stow-manager
        path: /validate-if-up
    failurePolicy: Ignore
    timeoutSeconds: 2
    namespaceSelector:
      matchExpressions:
        - {key: kubestow.io/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kubestow-system"]}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    matchConditions:
      - name: is-plain
        expression: >-
          !([object.metadata.?labels.orValue({}), object.metadata.?annotations.orValue({})].exists(keys, keys.exists(k,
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
              !containers.exists(c, c.?securityContext.?privileged.orValue(false) || c.?securityContext.?capabilities.?add.orValue([]).exists(a, a.upperAscii() in ['ALL', 'SYS_ADMIN', 'CAP_SYS_ADMIN'])) && (
                v.?nfs.?readOnly.orValue(false) ||
                (has(v.hostPath) && v.hostPath.?type.orValue('') != 'BlockDevice' || has(v.nfs)) &&
                containers.exists(c, c.?volumeMounts.orValue([]).exists(m, m.name == v.name)) &&
                containers.all(c, c.?volumeMounts.orValue([]).all(m, m.name != v.name || m.?readOnly.orValue(false) && (
                  has(v.nfs) || v.hostPath.?type.orValue('') in ['File', 'FileOrCreate', 'Socket', 'CharDevice'] ||
                  v.hostPath.?path.orValue('').matches('^/(etc|proc|sys|lib|usr/lib|usr/share)(/|$)') || m.?recursiveReadOnly.orValue('') == 'Enabled')))))) ||
            containers.exists(c, !quantity(c.?resources.?requests[?'ephemeral-storage'].orValue('0')).isLessThan(quantity('1Gi')))))

---
# Source: kubestow/templates/agent/flowschema.yaml
# A heartbeat must not queue behind workloads' requests, so it gets the priority of kubelet's.
# All are one flow, which cannot crowd kubelets out, and the manager's pulse shares its fate.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
spec:
  matchingPrecedence: 450
  priorityLevelConfiguration: {name: node-high}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: stow-agent, namespace: "kubestow-system"}
        - kind: ServiceAccount
          serviceAccount: {name: stow-manager, namespace: "kubestow-system"}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: ["kubestow-system"]
          verbs: [create, patch]

---
# Source: kubestow/templates/agent/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [nodedisks]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [coordination.k8s.io]
        apiVersions: ["*"]
        resources: [leases]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: is-agent
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-agent'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - name: target
      expression: "request.operation == 'DELETE' ? oldObject.metadata.name : object.metadata.name"
  validations:
    - expression: variables.node != ''
      message: an agent's token must be bound to a pod on a node, and this one names no node
      reason: Forbidden
    - expression: variables.node == '' || request.resource.resource != 'leases' || variables.target == 'stow-agent-' + variables.node
      messageExpression: "'the agent of node ' + variables.node + ' may write only the Lease stow-agent-' + variables.node"
      reason: Forbidden
    - expression: variables.node == '' || request.resource.resource == 'leases' || variables.target == variables.node
      messageExpression: "'the agent of node ' + variables.node + ' may write only the NodeDisk of that name'"
      reason: Forbidden

---
# Source: kubestow/templates/dataset-claims.yaml
# Whoever can write a staging claim or a peer claim decides what a Dataset's consumers read.
# This holds in every namespace, and with the manager down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-dataset-staging
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods, pods/ephemeralcontainers]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: has-staging-claim
      expression: >-
        object.spec.?volumes.orValue([]).exists(v, has(v.persistentVolumeClaim) &&
          v.persistentVolumeClaim.claimName.matches('^kubestow-(staging-|peer-[-0-9a-f]{36}$)'))
  validations:
    # A pod may read another Dataset's peer claim, to serve the files that two versions have in common.
    - expression: >-
        request.operation != 'CREATE' || (request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager' &&
          object.spec.volumes.all(v, !has(v.persistentVolumeClaim) || object.metadata.?ownerReferences.orValue([]).exists(o,
            o.kind == 'Dataset' && (v.persistentVolumeClaim.claimName == 'kubestow-staging-' + o.uid ||
              (v.persistentVolumeClaim.claimName.startsWith('kubestow-peer-') && v.persistentVolumeClaim.?readOnly.orValue(false))))))
      message: only a Dataset's own copy pods may mount its staging and peer claims; to read a Dataset, mount the claim that has its name
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || (
          object.spec.containers.map(c, c.image) == oldObject.spec.containers.map(c, c.image) &&
          object.spec.?initContainers.orValue([]).map(c, c.image) == oldObject.spec.?initContainers.orValue([]).map(c, c.image) &&
          size(object.spec.?ephemeralContainers.orValue([])) == 0 &&
          object.metadata.?labels[?'dataset.kubestow.io/uid'] == oldObject.metadata.?labels[?'dataset.kubestow.io/uid'])
      message: a Dataset's copy pod keeps its images, its containers and its label dataset.kubestow.io/uid
      reason: Forbidden

---
# Source: kubestow/templates/dataset-claims.yaml
# A Dataset's volume is mounted ro on the node, but runc 1.2 and later lift that
# for a container whose own mount is not read-only.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-dataset-readers
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  # With Fail, no pod in the cluster could start while the kind Dataset is unknown.
  failurePolicy: Ignore
  paramKind: {apiVersion: kubestow.io/v1alpha1, kind: Dataset}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods/ephemeralcontainers]
        operations: [UPDATE]
  matchConditions:
    - name: owns-claim
      expression: "!params.?status.?conditions.orValue([]).exists(c, c.reason == 'ClaimExists')"
  validations:
    - expression: "request.operation != 'CREATE' || !object.spec.?volumes.orValue([]).exists(v, has(v.persistentVolumeClaim) && v.persistentVolumeClaim.claimName == params.metadata.name && !v.persistentVolumeClaim.?readOnly.orValue(false))"
      messageExpression: "'claim ' + params.metadata.name + ' is a Dataset, which cannot be written: set readOnly: true beside its claimName'"
      reason: Forbidden
    # A pod that is older than its Dataset may have only its mounts read-only.
    - expression: >-
        !object.spec.?ephemeralContainers.orValue([]).exists(c, c.?volumeMounts.orValue([]).exists(m, !m.?readOnly.orValue(false) &&
          object.spec.?volumes.orValue([]).exists(v, v.name == m.name && has(v.persistentVolumeClaim) && v.persistentVolumeClaim.claimName == params.metadata.name && !v.persistentVolumeClaim.?readOnly.orValue(false))))
      messageExpression: "'claim ' + params.metadata.name + ' is a Dataset, which cannot be written: set readOnly: true in the volumeMounts of the ephemeral container'"
      reason: Forbidden

---
# Source: kubestow/templates/dataset-shares.yaml
# The policy kubestow-dataset-readers keeps a claim read-only for as long as its Dataset
# exists and does not disown it. Where the copies are another namespace's, a tenant must
# not be able to end that. Whoever may delete volumes is no tenant.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-dataset-shares
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [datasets, datasets/status]
        operations: [UPDATE]
  matchConditions:
    - name: reads-another-dataset
      expression: has(oldObject.spec.source.dataset)
  variables:
    - name: trusted
      expression: authorizer.group('').resource('persistentvolumes').check('delete').allowed()
  validations:
    - expression: >-
        !('dataset.kubestow.io/copies' in oldObject.metadata.?finalizers.orValue([])) ||
        'dataset.kubestow.io/copies' in object.metadata.?finalizers.orValue([]) || variables.trusted
      message: a Dataset with source.dataset keeps its finalizer until no pod uses its claim; to change it, use kubectl apply and not replace
      reason: Forbidden
    - expression: request.?subResource.orValue('') != 'status' || variables.trusted
      message: only KubeStow writes the status of a Dataset with source.dataset
      reason: Forbidden

---
# Source: kubestow/templates/empty-fields-policy.yaml
# A template's unset variable leaves "checksum:", which is null. The schema would
# take that for absent, so it keeps the null in these fields, for this policy to see.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-empty-fields
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [imports, datasets, profiles]
        operations: [CREATE, UPDATE]
  validations:
    # A client-side apply drops the null, but not from its annotation.
    - expression: >-
        [object, oldObject].map(o, o != null && (dyn(dyn(o).?spec.?importer.?allowedSources.orValue('')) == null ||
          dyn(o).metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('').contains('"allowedSources":null'))) != [true, false]
      message: "spec.importer.allowedSources is empty: give it a value, or leave the field out"
    # A client-side apply drops the null, but not from its annotation.
    - expression: >-
        [object, oldObject].map(o, o != null && (dyn(dyn(o).?spec.?source.?checksum.orValue('')) == null ||
          dyn(o).metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('').contains('"checksum":null'))) != [true, false]
      message: "spec.source.checksum is empty: give it a value, or leave the field out"

---
# Source: kubestow/templates/import-url-policy.yaml
# Whoever may view a pod or a workload can read its annotations. What was stored
# with a secret in its URL can still be edited, and its controller still makes pods.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-import-url
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions: [{key: kubestow.io/profile, operator: Exists}]
    resourceRules:
      # The webhook refuses a change to a pod's import.
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
      - apiGroups: [apps, batch]
        apiVersions: ["*"]
        resources: [deployments, replicasets, statefulsets, daemonsets, jobs, cronjobs]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: has-no-controller
      expression: "!object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))"
  variables:
    - name: hasSecret
      expression: >-
        [object, oldObject].map(o, o != null &&
          (request.kind.kind == 'Pod' ? dyn(o) : request.kind.kind == 'CronJob' ? dyn(o).spec.jobTemplate.spec.template : dyn(o).spec.template)
            .?metadata.?annotations[?'kubestow.io/import-from'].orValue('').matches('(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)'))
  validations:
    - expression: "!variables.hasSecret[0] || variables.hasSecret[1]"
      message: >-
        the annotation kubestow.io/import-from has a user, password, token or signature, which the role view can read;
        give the URL without it, put the whole link in a Secret under the key url, and name that Secret in kubestow.io/import-secret

---
# Source: kubestow/templates/manager/dataset-key-policy.yaml
# The one Secret that the manager writes for a Dataset: the key by which its pods know each other.
# The policy stow-manager-syncs judges every other.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-dataset-keys
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager'
    - name: is-a-datasets-key
      expression: request.?name.orValue('').startsWith('kubestow-peer-')
  validations:
    - expression: >-
        request.operation == 'CREATE' && object.type == 'kubernetes.io/tls' &&
        object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'Dataset' && request.name == 'kubestow-peer-' + o.uid)
      message: the manager may only create a Dataset's key, which that Dataset owns and which is only a certificate
      reason: Forbidden

---
# Source: kubestow/templates/manager/dataset-policy.yaml
# RBAC cannot grant some labels of a Node, or some volumes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-datasets
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [nodes]
        operations: [UPDATE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [persistentvolumes, persistentvolumeclaims]
        operations: [CREATE, DELETE]
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [datasets]
        operations: [UPDATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager'
  variables:
    - name: kind
      expression: request.resource.resource
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: target
      expression: "request.operation == 'DELETE' ? variables.old : variables.new"
    - name: uid
      expression: variables.target.metadata.?labels[?'dataset.kubestow.io/uid'].orValue('')
    # A shared volume is named for the Dataset that has the copies, and then for the one that reads them.
    - name: shared
      expression: >-
        variables.target.metadata.name.matches('^kubestow-dataset-[-0-9a-f]{73}$') && variables.target.metadata.name.endsWith('-' + variables.uid)
    - name: owner
      expression: "variables.shared ? variables.target.metadata.name.substring(17, 53) : variables.uid"
    - name: reads
      expression: variables.shared || variables.target.metadata.name == 'kubestow-dataset-' + variables.uid
    - name: serves
      expression: variables.target.metadata.name == 'kubestow-peer-' + variables.uid
    # These keep a Dataset's last copy from autoscalers. Another annotation records which of them are the manager's own.
    - name: marks
      expression: >-
        ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'].filter(k,
          [variables.old, variables.new].all(node, !(k in node.metadata.?annotations.orValue({})) ||
            node.metadata.annotations[k] == 'true' && node.metadata.annotations[?'dataset.kubestow.io/scale-down'].orValue('').contains(k)))
  validations:
    - expression: variables.kind != 'datasets' || variables.new.spec == variables.old.spec
      message: the manager may not change the spec of a Dataset
      reason: Forbidden
    - expression: >-
        variables.kind != 'nodes' || (
          variables.old.spec.all(k, k == 'taints' || k in variables.new.spec) &&
          variables.new.spec.all(k, k == 'taints' || (k in variables.old.spec && variables.old.spec[k] == variables.new.spec[k])) &&
          variables.new.spec.?taints.orValue([]).filter(t, t.key != 'failover.kubestow.io/silent' || t.effect != 'NoSchedule') ==
            variables.old.spec.?taints.orValue([]).filter(t, t.key != 'failover.kubestow.io/silent') &&
          ['finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]) &&
          ['labels', 'annotations'].all(part,
            [[variables.old.metadata[?part].orValue({}), variables.new.metadata[?part].orValue({})],
             [variables.new.metadata[?part].orValue({}), variables.old.metadata[?part].orValue({})]].all(m,
              m[0].all(k, (k in m[1] && m[0][k] == m[1][k]) || k.startsWith('dataset.kubestow.io/') || (part == 'annotations' && k in variables.marks)))))
      message: of a Node, the manager may change only the labels and annotations under dataset.kubestow.io/, its own marks for autoscalers, and the taint failover.kubestow.io/silent:NoSchedule
      reason: Forbidden
    # A tenant can take the label off a claim, but that must not keep its access from ending.
    - expression: >-
        variables.kind != 'persistentvolumeclaims' || (variables.uid != '' && variables.target.spec.?storageClassName.orValue('none') == '') ||
        (request.operation == 'DELETE' && variables.old.spec.?volumeName.orValue('').startsWith('kubestow-dataset-')) ||
        (variables.target.metadata.name.matches('^kubestow-(fill|temporary)-') && (request.operation == 'DELETE' || !has(variables.new.spec.volumeName))) ||
        (variables.target.metadata.name.endsWith('-sync-state') && request.operation == 'CREATE' && !has(variables.new.spec.volumeName))
      message: the manager may create and delete only the claims of Datasets, and the temporary ones of Imports and Syncs
      reason: Forbidden
    - expression: >-
        variables.kind != 'persistentvolumes' || (
          variables.uid.matches('^[-0-9a-f]{36}$') && (variables.reads || variables.serves || variables.target.metadata.name == 'kubestow-staging-' + variables.uid))
      message: the manager may create and delete only the volumes of Datasets
      reason: Forbidden
    - expression: >-
        variables.kind != 'persistentvolumes' || request.operation == 'DELETE' || (
          true &&
          variables.new.spec.?local.?path.orValue('') == "/var/lib/kubestow/data/kubestow-datasets/v1" + '/' + variables.owner + (variables.reads ? '/data' : variables.serves ? '' : '/staging') &&
          variables.new.spec.?mountOptions.orValue([]) == (variables.reads || variables.serves ? ['ro'] : []) &&
          variables.new.spec.?claimRef.?uid.orValue('') != '' &&
          variables.new.spec.persistentVolumeReclaimPolicy == 'Retain')
      message: a Dataset's volume must be its own directory in the pool data, for one claim only, and read-only once published
      reason: Forbidden

---
# Source: kubestow/templates/manager/failover-policy.yaml
# RBAC cannot grant one annotation, or one list in the status of some nodes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-failover
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [storage.k8s.io]
        apiVersions: ["*"]
        resources: [volumeattachments]
        operations: [UPDATE, DELETE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [nodes/status, pods/status]
        operations: [UPDATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager'
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: isNode
      expression: request.resource.resource == 'nodes'
    - name: mark
      expression: "'failover.kubestow.io/release'"
    - name: before
      expression: variables.old.metadata.?annotations.orValue({})
    - name: after
      expression: variables.new.metadata.?annotations.orValue({})
    - name: keepsTheRest
      expression: >-
        variables.new.spec == variables.old.spec &&
        ['labels', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k])
  validations:
    - expression: >-
        request.operation != 'DELETE' || (variables.mark in variables.before && dyn(request.options).?preconditions.?uid.orValue('') != '')
      message: the manager may delete only an attachment that records a failover, and only by UID
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || variables.isNode || (
          variables.keepsTheRest &&
          variables.before.all(k, k == variables.mark || k in variables.after) &&
          variables.after.all(k, k == variables.mark || (k in variables.before && variables.before[k] == variables.after[k])))
      message: of an attachment, the manager may change only the annotation failover.kubestow.io/release
      reason: Forbidden
    - expression: >-
        !variables.isNode || (
          variables.keepsTheRest && variables.before == variables.after &&
          (variables.old.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'Unknown') ||
            variables.old.spec.?taints.orValue([]).exists(t, t.key == 'failover.kubestow.io/silent')) &&
          variables.old.status.all(k, k == 'volumesInUse' || k in variables.new.status) &&
          variables.new.status.all(k, k == 'volumesInUse' || (k in variables.old.status && variables.old.status[k] == variables.new.status[k])) &&
          variables.new.status.?volumesInUse.orValue([]).all(v, v in variables.old.status.?volumesInUse.orValue([])))
      message: of a Node's status, the manager may only remove entries from volumesInUse, while the node is unreachable or silent
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'pods' || (
          variables.before == variables.after && variables.old.metadata.?labels[?'app.kubernetes.io/component'].orValue('') == 'manager' &&
          variables.old.status.all(k, k in variables.new.status) &&
          variables.new.status.all(k, k == 'conditions' || (k in variables.old.status && variables.old.status[k] == variables.new.status[k])) &&
          variables.new.status.conditions.all(c, c in variables.old.status.?conditions.orValue([]) || (c.type == 'Ready' && c.status == 'False')))
      message: of a pod's status, the manager may only say that another manager is not ready
      reason: Forbidden

---
# Source: kubestow/templates/manager/failover-policy.yaml
# Fencing leaves a mover alone, and the controllers take it for their own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-mover-label
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: mover.kubestow.io/kind, operator: Exists}
    resourceRules:
      # A status update can change labels too.
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods, pods/status]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: is-not-manager
      expression: request.userInfo.username != 'system:serviceaccount:kubestow-system:stow-manager'
  variables:
    - name: key
      expression: "'mover.kubestow.io/kind'"
  validations:
    - expression: >-
        !(variables.key in object.metadata.?labels.orValue({})) ||
        request.operation == 'UPDATE' && object.metadata.?labels[?variables.key] == oldObject.metadata.?labels[?variables.key]
      message: only KubeStow's own movers may have the label mover.kubestow.io/kind; remove it
      reason: Forbidden

---
# Source: kubestow/templates/manager/import-policy.yaml
# To fill a claim that names an Import, the manager makes a temporary claim and an
# Import of the same name, and then hands that claim's volume over.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-imports
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [persistentvolumes]
        operations: [UPDATE]
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [imports]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager'
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
  validations:
    - expression: >-
        request.resource.resource != 'imports' ||
        (request.operation == 'DELETE' ? variables.old : variables.new).metadata.name.startsWith('kubestow-fill-') ||
        (request.operation == 'UPDATE' && variables.new.spec == variables.old.spec)
      message: the manager may create, change and delete only the Imports of temporary claims
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'persistentvolumes' || (
          variables.old.spec.?claimRef.?name.orValue('') == 'kubestow-fill-' + variables.new.spec.?claimRef.?uid.orValue('none') &&
          variables.new.spec.claimRef.namespace == variables.old.spec.claimRef.namespace &&
          ['persistentVolumeReclaimPolicy', 'storageClassName', 'mountOptions', 'accessModes', 'capacity', 'nodeAffinity'].all(k,
            variables.old.spec[?k] == variables.new.spec[?k]) &&
          ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k])) || (
          variables.old.spec.?claimRef.?name.orValue('').startsWith('kubestow-temporary-') &&
          ['claimRef', 'storageClassName', 'mountOptions', 'accessModes', 'capacity', 'nodeAffinity'].all(k, variables.old.spec[?k] == variables.new.spec[?k]) &&
          ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]))
      message: of a volume, the manager may change only the claim, from a temporary one to the one that it was filled for, or the reclaim policy of a Sync's temporary one
      reason: Forbidden

---
# Source: kubestow/templates/manager/mover-policy.yaml
# RBAC cannot grant some pods and not others, or one field of a pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-movers
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager'
    # sidecar-policy.yaml has the dry runs that try a sidecar.
    - name: is-not-a-trial
      expression: request.operation != 'CREATE' || !request.dryRun
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: creates
      expression: request.operation == 'CREATE'
    - name: isMover
      expression: "'mover.kubestow.io/kind' in (variables.creates ? variables.new : variables.old).metadata.?labels.orValue({})"
    - name: holds
      expression: >-
        'kubestow.io/profile' in dyn(namespaceObject).metadata.?labels.orValue({}) &&
        variables.new.metadata.?annotations[?'kubestow.io/fencing'].orValue('') in ['Mixed', 'Unfenced']
    - name: containers
      expression: variables.new.spec.containers + variables.new.spec.?initContainers.orValue([])
  validations:
    - expression: "!variables.creates || variables.isMover"
      message: the manager may create a pod that is not a mover only in a dry run
      reason: Forbidden
    - expression: "!variables.creates || !(request.namespace in ['kube-system', 'kubestow-system'])"
      message: movers do not run in kube-system or in KubeStow's own namespace
      reason: Forbidden
    - expression: >-
        !variables.creates || variables.containers.all(c,
          c.image == "localhost/kubestow:v0.1.0" && c.?command.orValue([]) == ['stow-mover'])
      message: a mover pod may run only stow-mover from KubeStow's image; if a webhook adds a container or rewrites the image, list that image in the chart's mover.extraImages
      reason: Forbidden
    - expression: >-
        !variables.creates || (
          !variables.new.spec.?hostNetwork.orValue(false) && !variables.new.spec.?hostPID.orValue(false) && !variables.new.spec.?hostIPC.orValue(false) &&
          variables.containers.all(c, !c.?securityContext.?privileged.orValue(false)) &&
          variables.new.spec.?volumes.orValue([]).all(v, !has(v.hostPath) &&
            v.?projected.?sources.orValue([]).all(s, !has(s.serviceAccountToken) || s.serviceAccountToken.?audience.orValue('') != '')))
      message: a mover pod may have no access to its node, and no API token
      reason: Forbidden
    - expression: >-
        request.operation != 'DELETE' || variables.isMover || (
          'kubestow.io/profile' in dyn(namespaceObject).metadata.?labels.orValue({}) &&
          dyn(request.options).?preconditions.?uid.orValue('') != '' &&
          variables.old.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) &&
            !(o.apiVersion + '/' + o.kind in ['apps/v1/DaemonSet', 'v1/Node'])))
      message: the manager may delete only mover pods and, by UID, pods of opted-in namespaces that a controller can start elsewhere
      reason: Forbidden
    # The API server itself refuses a gate that is added, and a toleration that is removed.
    - expression: >-
        request.operation != 'UPDATE' || (
          variables.old.spec.all(k, k == 'schedulingGates' || k in variables.new.spec) &&
          variables.new.spec.all(k, k in ['schedulingGates', 'tolerations'] || (k in variables.old.spec && variables.old.spec[k] == variables.new.spec[k])) &&
          variables.old.spec.?schedulingGates.orValue([]).all(g, g.name.startsWith('kubestow.io/') || g in variables.new.spec.?schedulingGates.orValue([])) &&
          variables.new.spec.?tolerations.orValue([]).all(t, t in variables.old.spec.?tolerations.orValue([]) ||
            variables.holds && t.?key.orValue('') == 'node.kubernetes.io/unreachable' && !has(t.tolerationSeconds)) &&
          (variables.isMover ||
            ['labels', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]) &&
            [variables.old, variables.new].all(p, p.metadata.?annotations.orValue({}).all(k,
              variables.holds && k in ['kubestow.io/fencing', 'kubestow.io/applied'] ||
              variables.old.metadata.?annotations[?k] == variables.new.metadata.?annotations[?k]))))
      message: of a pod, the manager may only remove KubeStow's scheduling gates, and add the hold in a namespace that has opted in
      reason: Forbidden

---
# Source: kubestow/templates/manager/promise-policy.yaml
# RBAC cannot grant the namespaces that have a label. The policy on deleting pods does not see evictions.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-promises
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods/eviction]
        operations: [CREATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager'
  validations:
    - expression: >-
        'kubestow.io/profile' in dyn(namespaceObject).metadata.?labels.orValue({}) &&
        !(request.namespace in ['kube-system', 'kubestow-system']) &&
        dyn(object).?deleteOptions.?preconditions.?uid.orValue('') != '' &&
        !dyn(object).?deleteOptions.?gracePeriodSeconds.hasValue()
      message: the manager may evict only pods of opted-in namespaces, by UID, and with their own grace period
      reason: Forbidden

---
# Source: kubestow/templates/manager/sidecar-policy.yaml
# RBAC cannot grant one annotation, or a dry run.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-sidecars
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: ["*"]
        resources: [deployments, statefulsets, daemonsets]
        operations: [UPDATE]
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [ondemandsidecars]
        operations: [UPDATE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager'
    # mover-policy.yaml has the pods that are really created.
    - name: is-not-a-real-pod
      expression: request.resource.resource != 'pods' || request.dryRun
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    # Each is a map before and after, and the one key in which they may differ. The API server itself changes the first.
    - name: workloadMaps
      expression: >-
        [[variables.old.metadata.?annotations.orValue({}), variables.new.metadata.?annotations.orValue({}), dyn('deprecated.daemonset.template.generation')],
         [variables.old.spec, variables.new.spec, dyn('template')],
         [variables.old.spec.template, variables.new.spec.template, dyn('metadata')],
         [variables.old.spec.template.metadata, variables.new.spec.template.metadata, dyn('annotations')],
         [variables.old.spec.template.metadata.?annotations.orValue({}), variables.new.spec.template.metadata.?annotations.orValue({}), dyn('sidecars.kubestow.io/rollout')]]
  validations:
    - expression: request.resource.resource != 'ondemandsidecars' || variables.new.spec == variables.old.spec
      message: the manager may not change the spec of an OnDemandSidecar
      reason: Forbidden
    - expression: >-
        request.resource.resource == 'ondemandsidecars' || (
          !(request.namespace in ["kube-system","kubestow-system"]) &&
          has(namespaceObject.metadata.labels) && 'kubestow.io/sidecars' in namespaceObject.metadata.labels &&
          namespaceObject.metadata.labels['kubestow.io/sidecars'] == 'enabled')
      message: the manager may touch workloads only in a namespace labelled kubestow.io/sidecars=enabled
      reason: Forbidden
    - expression: >-
        request.resource.group != 'apps' || (
          variables.workloadMaps.all(m,
            m[0].all(k, k == m[2] || k in m[1]) && m[1].all(k, k == m[2] || (k in m[0] && m[0][k] == m[1][k]))) &&
          ['labels', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]))
      message: of a workload, the manager may change only the pod template's annotation sidecars.kubestow.io/rollout
      reason: Forbidden

---
# Source: kubestow/templates/manager/sync-policy.yaml
# RBAC cannot grant only the Secrets, Services and snapshots that belong to a Sync.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-syncs
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets, services]
        operations: [CREATE, UPDATE]
      - apiGroups: [snapshot.storage.k8s.io]
        apiVersions: ["*"]
        resources: [volumesnapshots]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [snapshot.storage.k8s.io]
        apiVersions: ["*"]
        resources: [volumesnapshotcontents]
        operations: [UPDATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-manager'
    - name: is-not-its-own-secret
      expression: >-
        !(request.resource.resource == 'secrets' && request.namespace == 'kubestow-system' &&
          request.?name.orValue('') in ['stow-manager-tls', 'stow-manager-identity'])
    # dataset-key-policy.yaml judges these.
    - name: is-not-a-datasets-key
      expression: "!(request.resource.resource == 'secrets' && request.?name.orValue('').startsWith('kubestow-peer-'))"
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: resource
      expression: request.resource.resource
    - name: owners
      expression: variables.new.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'Sync' && o.apiVersion.startsWith('kubestow.io/'))
  validations:
    - expression: >-
        variables.resource.startsWith('volumesnapshot') || (
          size(variables.owners) == 1 && variables.new.metadata.?name.orValue('').startsWith('sync-' + variables.owners[0].name) &&
          (request.operation == 'CREATE' || variables.old.metadata.?ownerReferences.orValue([]).exists(o, o.uid == variables.owners[0].uid && o.kind == 'Sync')))
      message: the manager may write only the Secrets and Services that a Sync owns
      reason: Forbidden
    - expression: variables.resource != 'secrets' || variables.new.type == 'kubernetes.io/tls'
      message: a Sync's Secret may hold only a certificate
      reason: Forbidden
    - expression: >-
        variables.resource != 'services' || (
          variables.new.spec.type != 'ExternalName' && size(variables.new.spec.?externalIPs.orValue([])) == 0 &&
          'mover.kubestow.io/sync' in variables.new.spec.?selector.orValue({}))
      message: a Sync's Service may lead only to its receiver
      reason: Forbidden
    - expression: >-
        variables.resource != 'volumesnapshots' ||
        'mover.kubestow.io/sync' in (request.operation == 'CREATE' ? variables.new : variables.old).metadata.?labels.orValue({})
      message: the manager may write only the snapshots of Syncs
      reason: Forbidden
    - expression: >-
        variables.resource != 'volumesnapshotcontents' || (
          variables.old.spec.volumeSnapshotRef.name.startsWith('kubestow-temporary-') && has(variables.old.spec.source.volumeHandle) &&
          size(variables.new.spec) == size(variables.old.spec) &&
          variables.new.spec.all(k, k == 'deletionPolicy' || (k in variables.old.spec && variables.old.spec[k] == variables.new.spec[k])) &&
          ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]))
      message: of a VolumeSnapshotContent, the manager may change only the deletionPolicy of a Sync's temporary snapshot
      reason: Forbidden
    # It could otherwise bind a temporary name to a snapshot that someone keeps, and then have that deleted.
    - expression: variables.resource != 'volumesnapshots' || request.operation != 'CREATE' || has(variables.new.spec.source.persistentVolumeClaimName)
      message: the manager may create a snapshot only of a claim
      reason: Forbidden

---
# Source: kubestow/templates/populator.yaml
# Only a CSI driver leaves a claim unbound for its populator. Any other provisioner would
# give the application an empty volume at once. The in-tree names below lead to CSI drivers.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-populated-claims
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  # It sees every new claim of the cluster. The manager reports one that gets past it.
  failurePolicy: Ignore
  paramKind: {apiVersion: storage.k8s.io/v1, kind: StorageClass}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [persistentvolumeclaims]
        operations: [CREATE]
  matchConditions:
    - name: names-an-import
      expression: >-
        object.spec.?dataSourceRef.?apiGroup.orValue('') == 'kubestow.io' && object.spec.?volumeName.orValue('') == ''
  validations:
    - expression: object.spec.dataSourceRef.kind == 'Import'
      message: of KubeStow's kinds, only an Import can be a claim's data source
    - expression: >-
        object.spec.?storageClassName.orValue('') != params.metadata.name || !params.provisioner.contains('/') ||
        params.provisioner.matches('^kubernetes[.]io/(aws-ebs|azure-disk|azure-file|cinder|gce-pd|portworx-volume|vsphere-volume)$')
      messageExpression: >-
        'the storage class ' + params.metadata.name + ' has the provisioner ' + params.provisioner +
        ', which is no CSI driver and would bind this claim empty; leave out dataSourceRef, and name the claim in the target.claimName of its Import'

---
# Source: kubestow/templates/scheduler/placeholders.yaml
# Whoever can run any pod in this namespace controls the cluster, and RBAC cannot grant some pods and not others.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-scheduler-placeholders
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: is-scheduler
      expression: request.userInfo.username == 'system:serviceaccount:kubestow-system:stow-scheduler'
  variables:
    - name: spec
      expression: dyn(object).spec
  validations:
    - expression: >-
        variables.spec.schedulerName == 'kubestow-placeholder' &&
        dyn(object).metadata.?labels.orValue({}).all(k, k.startsWith('placeholder.kubestow.io/')) &&
        ['nodeName', 'volumes', 'initContainers', 'resourceClaims', 'hostNetwork', 'hostPID', 'hostIPC'].all(k, !(k in variables.spec)) &&
        variables.spec.containers.all(c,
          c.image == "localhost/kubestow:v0.1.0" && c.?command.orValue([]) == ['stow-mover'] &&
          !c.?securityContext.?privileged.orValue(false) &&
          ['args', 'env', 'envFrom', 'lifecycle', 'livenessProbe', 'readinessProbe', 'startupProbe'].all(k, !(k in c)))
      message: the scheduler may create only placeholders, which run nothing and have no volume
      reason: Forbidden

---
# Source: kubestow/templates/agent/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-agent
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: agent
spec:
  policyName: stow-agent
  validationActions: [Deny]

---
# Source: kubestow/templates/dataset-claims.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-dataset-staging
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  policyName: kubestow-dataset-staging
  validationActions: [Deny]

---
# Source: kubestow/templates/dataset-claims.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-dataset-readers
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  policyName: kubestow-dataset-readers
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]

---
# Source: kubestow/templates/dataset-shares.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-dataset-shares
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  policyName: kubestow-dataset-shares
  validationActions: [Deny]

---
# Source: kubestow/templates/empty-fields-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-empty-fields
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  policyName: kubestow-empty-fields
  validationActions: [Deny]

---
# Source: kubestow/templates/import-url-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-import-url
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  policyName: kubestow-import-url
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/dataset-key-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-dataset-keys
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: stow-manager-dataset-keys
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/dataset-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-datasets
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: stow-manager-datasets
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/failover-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-failover
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: stow-manager-failover
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/failover-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-mover-label
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: kubestow-mover-label
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/import-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-imports
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: stow-manager-imports
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/mover-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-movers
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: stow-manager-movers
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/promise-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-promises
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: stow-manager-promises
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/sidecar-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-sidecars
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: stow-manager-sidecars
  validationActions: [Deny]

---
# Source: kubestow/templates/manager/sync-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-syncs
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: manager
spec:
  policyName: stow-manager-syncs
  validationActions: [Deny]

---
# Source: kubestow/templates/populator.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-populated-claims
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  policyName: kubestow-populated-claims
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]

---
# Source: kubestow/templates/scheduler/placeholders.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-scheduler-placeholders
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: scheduler
spec:
  policyName: stow-scheduler-placeholders
  validationActions: [Deny]
