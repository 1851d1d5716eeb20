---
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
