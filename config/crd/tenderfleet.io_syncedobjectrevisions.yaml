---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: syncedobjectrevisions.tenderfleet.io
spec:
  group: tenderfleet.io
  names:
    kind: SyncedObjectRevision
    listKind: SyncedObjectRevisionList
    plural: syncedobjectrevisions
    shortNames:
    - tsr
    singular: syncedobjectrevision
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.syncedObject
      name: SyncedObject
      type: string
    - jsonPath: .spec.number
      name: Number
      type: integer
    - jsonPath: .metadata.labels.tenderfleet\.io/outcome
      name: Outcome
      type: string
    - jsonPath: .spec.author
      name: Author
      type: string
    - jsonPath: .metadata.annotations.kubernetes\.io/change-cause
      name: Cause
      type: string
    - jsonPath: .spec.createdAt
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SyncedObjectRevision is an immutable record of one valid change of a SyncedObject. The manager creates and deletes them.
          Manifests may hold Secrets, so reading revisions needs the same trust as reading SyncedObjects.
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
          secrets:
            additionalProperties:
              type: string
            description: |-
              Secrets has a keyed hash of each shared Secret, by name. It is empty for one that is not staged.
              The manager sets it once on a revision that lacks it.
            maxProperties: 32
            type: object
            x-kubernetes-validations:
            - message: 'a revision is immutable: edit the Secret'
              rule: self == oldSelf
          spec:
            description: Spec is the recorded change. It cannot be edited.
            properties:
              allClusters:
                description: AllClusters is the SyncedObject's at this revision.
                type: boolean
              author:
                description: Author is the user who made the change. If the admission
                  webhook did not see it, this is the field manager that wrote it.
                maxLength: 512
                type: string
              clusterName:
                description: ClusterName is the SyncedObject's at this revision.
                maxLength: 253
                type: string
              clusterSelector:
                description: ClusterSelector is the SyncedObject's at this revision.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              content:
                description: |-
                  Content is the SyncedObject's spec as gzipped JSON in base64, without the fields that always come from the live
                  object: release, priority, paused, deletionPolicy, rolloutStrategy and revisionHistoryLimit.
                type: string
              contentOf:
                description: ContentOf is set if a Secret changed while that spec
                  was rolled back. The content and the selector are then an earlier
                  revision's.
                properties:
                  hash:
                    description: Hash identifies its content and selector.
                    maxLength: 64
                    type: string
                  number:
                    description: Number is that revision's number.
                    format: int32
                    type: integer
                required:
                - hash
                - number
                type: object
              createdAt:
                description: CreatedAt is when the change was recorded. Unlike the
                  creation timestamp, it survives a backup and restore.
                format: date-time
                type: string
              hash:
                description: Hash identifies the content and the selector that the
                  SyncedObject's spec had.
                maxLength: 64
                type: string
              number:
                description: Number counts the SyncedObject's revisions from 1.
                format: int32
                minimum: 1
                type: integer
              syncedObject:
                description: SyncedObject is the name of the SyncedObject.
                maxLength: 253
                type: string
            required:
            - content
            - createdAt
            - hash
            - number
            - syncedObject
            type: object
            x-kubernetes-validations:
            - message: 'a revision is immutable: edit the SyncedObject, or run `tenderctl
                rollout undo`'
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
