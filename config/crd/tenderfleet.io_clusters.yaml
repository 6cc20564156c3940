---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: clusters.tenderfleet.io
spec:
  group: tenderfleet.io
  names:
    categories:
    - tender
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    shortNames:
    - tcl
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Connected")].status
      name: Connected
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].status
      name: Applied
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Cluster is one member of the fleet.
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
            description: Spec describes the cluster.
            properties:
              deletionPolicy:
                default: Orphan
                description: DeletionPolicy is Delete if deleting the Cluster deletes
                  its infrastructure.
                enum:
                - Orphan
                - Delete
                type: string
              paused:
                description: 'Paused stops every change to the cluster: it keeps what
                  it has.'
                type: boolean
              token:
                default: {}
                description: Token controls the credential with which the cluster
                  reaches the hub.
                properties:
                  generation:
                    default: 1
                    description: Generation is raised to rotate the token. It cannot
                      be lowered.
                    format: int64
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: 'token.generation cannot be lowered: that would bring
                        an old token back to life'
                      rule: self >= oldSelf
                  revokeOlder:
                    description: |-
                      RevokeOlder refuses every older token at once, so the cluster must be joined
                      again. Without it, the old token works until the new one is used.
                    type: boolean
                type: object
              type:
                description: Type is GKE, or any other word for a cluster that Tender
                  does not create. It is immutable.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'type is immutable: register a new Cluster instead'
                  rule: self == oldSelf
              values:
                additionalProperties:
                  type: string
                description: Values are strings that SyncedObjects read as ${cluster.values.KEY}.
                maxProperties: 256
                type: object
            required:
            - type
            type: object
          status:
            description: Status is what the hub knows of it.
            properties:
              conditions:
                description: Conditions say what holds, what does not, and what to
                  do about it.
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
              delivery:
                description: Delivery is what the cluster is offered, and what it
                  has reported.
                properties:
                  digest:
                    description: Digest identifies the cluster's current index.
                    type: string
                  releases:
                    description: Releases are those in the index, by name.
                    items:
                      description: ReleaseStatus is one release on one cluster.
                      properties:
                        message:
                          description: Message says why it is held, waiting or failed.
                          type: string
                        name:
                          description: Name is the release's name.
                          type: string
                        revision:
                          description: Revision is the digest of the release's artifact.
                            While Held, it is the last that the cluster applied.
                          type: string
                        state:
                          description: State is how far the release has come.
                          enum:
                          - Pending
                          - Applied
                          - Failed
                          - Held
                          - Removing
                          type: string
                        syncedObject:
                          description: SyncedObject is the one that supplies the release
                            to this cluster, or that asked for its removal.
                          type: string
                      required:
                      - name
                      - state
                      - syncedObject
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  tokenGeneration:
                    description: TokenGeneration is the newest token that the cluster
                      has used. Older ones are refused.
                    format: int64
                    type: integer
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
