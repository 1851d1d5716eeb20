---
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
