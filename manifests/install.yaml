# Rendered from manifests/chart by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: kubestow-system
  labels:
    # The agent mounts host paths.
    pod-security.kubernetes.io/enforce: privileged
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
          # The stock default constraints turn batching off. ReplicaSpread spreads by owner instead.
          - name: PodTopologySpread
            args: {defaultingType: List}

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
              filesystems:
                description: Filesystems are those that hold at least one pool.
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
                    name:
                      description: Name is the PersistentVolume's.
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
              importer:
                description: Importer holds the settings for pods with the role importer.
                  It inherits nothing from mover.
                properties:
                  env:
                    description: Env is added to each working container.
                    items:
                      description: EnvVar is an environment variable.
                      properties:
                        name:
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
                          description: EnvVarSource says where kubelet finds a variable's
                            value.
                          properties:
                            configMapKeyRef:
                              description: KeySelector names a key of a Secret or
                                ConfigMap in the pod's namespace.
                              properties:
                                key:
                                  maxLength: 253
                                  pattern: ^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$
                                  type: string
                                name:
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
                              description: FieldSelector names a field of the pod.
                              properties:
                                apiVersion:
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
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
                              description: KeySelector names a key of a Secret or
                                ConfigMap in the pod's namespace.
                              properties:
                                key:
                                  maxLength: 253
                                  pattern: ^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$
                                  type: string
                                name:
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
                        description: ResourceAmounts has an amount for each resource
                          that a Profile can set.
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
                        description: ResourceAmounts has an amount for each resource
                          that a Profile can set.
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
                          description: LabelValue is the value of a label or of a
                            taint.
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
                  env:
                    description: Env is added to each working container.
                    items:
                      description: EnvVar is an environment variable.
                      properties:
                        name:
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
                          description: EnvVarSource says where kubelet finds a variable's
                            value.
                          properties:
                            configMapKeyRef:
                              description: KeySelector names a key of a Secret or
                                ConfigMap in the pod's namespace.
                              properties:
                                key:
                                  maxLength: 253
                                  pattern: ^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$
                                  type: string
                                name:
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
                              description: FieldSelector names a field of the pod.
                              properties:
                                apiVersion:
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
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
                              description: KeySelector names a key of a Secret or
                                ConfigMap in the pod's namespace.
                              properties:
                                key:
                                  maxLength: 253
                                  pattern: ^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$
                                  type: string
                                name:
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
                        description: ResourceAmounts has an amount for each resource
                          that a Profile can set.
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
                        description: ResourceAmounts has an amount for each resource
                          that a Profile can set.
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
                          description: LabelValue is the value of a label or of a
                            taint.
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
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes/stats]
    verbs: [get]

---
# Source: kubestow/templates/manager/rbac-profiles.yaml
# A Profile's settings must not get a pod refused for a missing class or by a LimitRange.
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
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list, watch]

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
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kubestow]
    verbs: [list, watch, patch]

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
    resources: [nodedisks, profiles]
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
    resources: [nodedisks, profiles]
    verbs: [get, list, watch]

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
          image: "localhost/kubestow:v0.1.0"
          imagePullPolicy: IfNotPresent
          command: [stow-agent]
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # To measure directories that belong to any user.
              add: [DAC_READ_SEARCH]
          args:
            - --config=/etc/kubestow/config.yaml
            - --host-root=/host
            - --metrics-bind-address=:8080
            - --kubelet-summary=true
            - --kubelet-insecure-tls=false
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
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
              mountPath: "/host/var/lib/kubelet"
              mountPropagation: HostToContainer
              readOnly: true
            - name: pool-1
              mountPath: "/host/var/lib/kubestow/data"
              mountPropagation: HostToContainer
              readOnly: true
      volumes:
        - name: config
          configMap: {name: stow-agent}
        - name: pool-0
          hostPath:
            path: "/var/lib/kubelet"
            # A wrong path for kubelet's root must fail, not measure some other disk.
            type: Directory
        - name: pool-1
          hostPath:
            path: "/var/lib/kubestow/data"
            # A wrong path for kubelet's root must fail, not measure some other disk.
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
            - --rotate-certificate=true
            - --pools=data,node
            - --scheduler-names=kubestow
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
        checksum/config: "e6607829449f73316b27de9dfbd07ffa19c0ad2c660534e7e84a7ed22cd111c5"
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
      # A status update can change labels and annotations too.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/status]
        operations: [UPDATE]
        scope: Namespaced
    # Any other update, such as removing a finalizer, never waits for the manager.
    matchConditions:
      - name: created-or-our-keys-changed
        expression: >-
          request.operation == 'CREATE' || [
            [object.metadata.?labels.orValue({}), oldObject.metadata.?labels.orValue({})],
            [object.metadata.?annotations.orValue({}), oldObject.metadata.?annotations.orValue({})]
          ].exists(p, p[0] != p[1] && (
            p[0].exists(k, k.lowerAscii().startsWith('kubestow.io/') && (!(k in p[1]) || p[0][k] != p[1][k])) ||
            p[1].exists(k, k.lowerAscii().startsWith('kubestow.io/') && !(k in p[0]))))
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
    - expression: variables.node == '' || variables.target == variables.node
      messageExpression: "'the agent of node ' + variables.node + ' may write only the NodeDisk of that name'"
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
