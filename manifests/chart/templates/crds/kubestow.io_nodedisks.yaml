---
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
