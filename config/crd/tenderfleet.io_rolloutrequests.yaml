---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: rolloutrequests.tenderfleet.io
spec:
  group: tenderfleet.io
  names:
    kind: RolloutRequest
    listKind: RolloutRequestList
    plural: rolloutrequests
    shortNames:
    - trr
    singular: rolloutrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.syncedObject
      name: SyncedObject
      type: string
    - jsonPath: .spec.release
      name: Release
      type: string
    - jsonPath: .spec.revision
      name: Revision
      type: integer
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .status.outcome
      name: Outcome
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RolloutRequest approves, promotes or aborts a rollout, or lets a ramp go on. The hub answers each one once, in the order in which
          they were made, and keeps the last 30 for each SyncedObject and each ramp.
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
            description: Spec is the request. It cannot be edited.
            properties:
              action:
                description: Action is what to do. A ramp cannot be aborted.
                enum:
                - Approve
                - Promote
                - Abort
                type: string
              reason:
                description: Reason says why, for the history.
                maxLength: 1024
                type: string
              release:
                description: Release names the release whose ramp is steered instead.
                maxLength: 253
                minLength: 1
                type: string
              revision:
                description: Revision is the number of the SyncedObject's newest revision,
                  so that a request never covers a later edit.
                format: int32
                minimum: 1
                type: integer
              seen:
                description: Seen is the state on which the user decided. The request
                  is refused if it would now do more.
                properties:
                  clusters:
                    description: Clusters counts those of that stage for an approval,
                      those of all stages for a promotion or an abort, and those that
                      wait in a ramp.
                    format: int32
                    minimum: 0
                    type: integer
                  failed:
                    description: Failed counts the clusters that had failed.
                    format: int32
                    minimum: 0
                    type: integer
                  phase:
                    description: Phase is the rollout's phase.
                    enum:
                    - Progressing
                    - AwaitingApproval
                    - Halted
                    - RolledBack
                    - Complete
                    type: string
                  stage:
                    description: Stage is the stage at which the rollout stood. It
                      limits only an approval.
                    maxLength: 63
                    type: string
                type: object
              strategy:
                description: |-
                  Strategy names the RolloutStrategy that the release follows, and is default if it follows none.
                  The caller needs the verb approve or promote on it. An abort may leave it out.
                maxLength: 253
                minLength: 1
                type: string
              syncedObject:
                description: SyncedObject names the SyncedObject whose rollout is
                  steered.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9][-.a-z0-9]*$
                type: string
              user:
                description: User is the caller's name, as `kubectl auth whoami` prints
                  it.
                maxLength: 512
                minLength: 1
                type: string
            required:
            - action
            - user
            type: object
            x-kubernetes-validations:
            - message: 'a request is immutable: create another'
              rule: self == oldSelf
            - message: set either syncedObject, to steer its rollout, or release,
                to steer its ramp
              rule: has(self.syncedObject) != has(self.release)
            - message: set revision with syncedObject, to its status.rollout.revision,
                and leave it out with release
              rule: has(self.syncedObject) == has(self.revision)
            - message: set strategy to the RolloutStrategy that the release follows,
                or to default if it follows none
              rule: self.action == 'Abort' || has(self.strategy)
          status:
            description: Status is the answer.
            properties:
              message:
                description: Message says why the request was refused.
                type: string
              outcome:
                description: Outcome is absent until the hub has answered.
                enum:
                - Done
                - Refused
                type: string
              rampHash:
                description: RampHash identifies the state of a ramp when the hub
                  began to steer it. After a restart, it shows whether that took effect.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
