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
              mode:
                default: Enforce
                description: Mode is Enforce, which refuses violations, or Warn, which
                  admits them with a warning.
                enum:
                - Enforce
                - Warn
                type: string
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
                      group or a disk need), All or None.'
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
    served: true
    storage: true
    subresources: {}
