---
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
