---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: syncedobjects.tenderfleet.io
spec:
  group: tenderfleet.io
  names:
    categories:
    - tender
    kind: SyncedObject
    listKind: SyncedObjectList
    plural: syncedobjects
    shortNames:
    - tso
    singular: syncedobject
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].status
      name: Applied
      type: string
    - jsonPath: .status.clusters.targeted
      name: Targeted
      type: integer
    - jsonPath: .status.clusters.failed
      name: Failed
      type: integer
    - jsonPath: .status.clusters.held
      name: Held
      type: integer
    - jsonPath: .status.clusters.waiting
      name: Waiting
      priority: 1
      type: integer
    - jsonPath: .status.rollout.revision
      name: Revision
      type: integer
    - jsonPath: .status.rollout.phase
      name: Rollout
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SyncedObject delivers Kubernetes objects to the Clusters that
          it selects.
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
            description: Spec is what to deliver, and where.
            properties:
              allClusters:
                description: AllClusters selects every Cluster of this namespace.
                type: boolean
              archive:
                description: |-
                  Archive is manifests, compressed with gzip, of up to 16 MiB. `tenderctl sync` uses it for a text that does not fit in
                  manifests. It cannot be combined with objects or manifests.
                format: byte
                type: string
              clusterName:
                description: ClusterName selects one Cluster of this namespace.
                maxLength: 253
                minLength: 1
                type: string
              clusterSelector:
                description: ClusterSelector selects Clusters of this namespace by
                  label. It cannot be empty.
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
                x-kubernetes-validations:
                - message: 'clusterSelector is empty: to select every cluster, set
                    allClusters: true'
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
              deletionPolicy:
                default: Orphan
                description: |-
                  DeletionPolicy says what happens to the objects on a cluster that is no longer selected, and on every cluster when the
                  SyncedObject is deleted: Orphan leaves them, and Delete removes them.
                enum:
                - Orphan
                - Delete
                type: string
              dependsOn:
                description: DependsOn names releases that a cluster must have applied
                  before this one.
                items:
                  description: ReleaseRef names a release.
                  properties:
                    name:
                      description: Name is the release's name.
                      maxLength: 56
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              helm:
                description: Helm is a chart that each cluster installs with Helm.
                  The other objects are applied beside it.
                properties:
                  chart:
                    description: Chart is the chart as `helm package` writes it, with
                      its dependencies. It is absent if sourceRef supplies it.
                    format: byte
                    type: string
                  values:
                    description: Values override the chart's own. Their strings may
                      use ${cluster...}, which is filled in before Helm sees them.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFrom:
                    description: |-
                      ValuesFrom takes values from Secrets of this namespace. Each must have the label tenderfleet.io/syncable: "true".
                      A later entry overrides an earlier one.
                    items:
                      description: SecretValues takes values for a chart from one
                        key of a Secret on the hub.
                      properties:
                        key:
                          description: Key is the key in the Secret. It defaults to
                            values.yaml.
                          maxLength: 253
                          type: string
                        secretName:
                          description: SecretName is the Secret's name. It may use
                            ${cluster...}.
                          maxLength: 253
                          minLength: 1
                          type: string
                        staged:
                          description: Staged is as in secretRefs.
                          type: boolean
                        targetPath:
                          description: |-
                            TargetPath, such as auth.password, names the value that gets the key's text as a string, whatever values says.
                            Without it, the key has a file of values, which values overrides.
                          maxLength: 253
                          type: string
                      required:
                      - secretName
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              manifests:
                description: Manifests are Kubernetes objects as YAML text, which
                  may have several documents, lists and anchors.
                type: string
              objects:
                description: Objects are Kubernetes objects, inline.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
              paused:
                description: Paused stops delivery of the release. Its clusters keep
                  what they have.
                type: boolean
              priority:
                description: |-
                  Priority decides which SyncedObject a cluster gets when several of the same release select it. The highest priority wins,
                  and the first by name breaks a tie.
                format: int32
                type: integer
              release:
                description: |-
                  Release is the name under which clusters get the objects. If several SyncedObjects have the same release, a cluster gets one
                  of them, and moving to another updates the objects in place. It defaults to the SyncedObject's name, and is immutable.
                maxLength: 56
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              repairInterval:
                description: |-
                  RepairInterval is how often a cluster applies the release again to undo drift, and reports on it. It is between 10s and 24h,
                  and 10m if it is not set.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: repairInterval is a number and a unit between 10s and 24h,
                    such as 5m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('10s') && duration(self) <= duration('24h')
              restartOnChange:
                description: RestartOnChange restarts the release's workloads when
                  a ConfigMap or a Secret of the release that they refer to changes.
                type: boolean
              revisionHistoryLimit:
                default: 10
                description: |-
                  RevisionHistoryLimit is how many of the newest revisions are kept. The newest revision, the stable
                  one, and any that a cluster runs or is offered are kept in any case.
                format: int32
                maximum: 100
                minimum: 0
                type: integer
              rolloutStrategy:
                description: |-
                  RolloutStrategy names the RolloutStrategy of this namespace that changes follow. If it is not set, they follow
                  the strategy named default. If there is none of that name either, they reach every cluster at once.
                maxLength: 253
                pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                type: string
              secretRefs:
                description: |-
                  SecretRefs names Secrets of this namespace to copy to the clusters and keep up to date. Each must have the label
                  tenderfleet.io/syncable: "true".
                items:
                  description: SecretRef copies one Secret from the hub. Its fields
                    may use ${cluster...}.
                  properties:
                    name:
                      description: Name is the Secret's name on the hub.
                      maxLength: 253
                      minLength: 1
                      type: string
                    staged:
                      description: |-
                        Staged makes a change of the Secret a new revision, which goes through the stages and can be rolled back. With false, the
                        change ramps up instead. It defaults to true, except for a Secret of the type kubernetes.io/tls. A Secret whose name has a
                        placeholder cannot be staged.
                      type: boolean
                    targetName:
                      description: TargetName is the copy's name. It defaults to name.
                      maxLength: 253
                      type: string
                    targetNamespace:
                      description: TargetNamespace is the copy's namespace. It defaults
                        to the spec's targetNamespace.
                      maxLength: 253
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              sourceRef:
                description: SourceRef names a source of Flux on the hub that supplies
                  the manifests or, beside helm, the chart. Each change of those is
                  a revision.
                properties:
                  kind:
                    description: Kind is GitRepository, OCIRepository, Bucket or HelmChart.
                    enum:
                    - GitRepository
                    - OCIRepository
                    - Bucket
                    - HelmChart
                    type: string
                  name:
                    description: Name is the source's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  path:
                    description: Path is the folder of the source that has the kustomization
                      or the manifests or, beside helm, the chart. It defaults to
                      the top.
                    maxLength: 1024
                    type: string
                required:
                - kind
                - name
                type: object
              substitute:
                description: |-
                  Substitute replaces ${cluster.name}, ${cluster.namespace}, ${cluster.labels.KEY} and ${cluster.values.KEY} in the objects'
                  strings with each cluster's own values.
                type: boolean
              targetNamespace:
                default: default
                description: TargetNamespace is the namespace for objects that specify
                  none and whose kind is known to be namespaced.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              timeout:
                default: 2m
                description: Timeout limits one attempt to apply the objects and see
                  them healthy. Flux treats less than 30s as 30s.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: timeout needs a number and a unit, such as 90s or 5m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
              wait:
                default: true
                description: Wait makes the release count as applied only once its
                  objects are healthy.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: 'set exactly one of clusterSelector, clusterName and allClusters:
                true'
              rule: '[has(self.clusterSelector), has(self.clusterName), has(self.allClusters)
                && self.allClusters].exists_one(set, set)'
          status:
            description: Status summarizes what the clusters report.
            properties:
              clusters:
                description: Clusters counts the targeted clusters by state.
                properties:
                  applied:
                    description: Applied counts the clusters that have reported this
                      content as applied.
                    format: int32
                    type: integer
                  failed:
                    description: |-
                      Failed counts the connected clusters that have reported a failure of the release or of their index. Pausing does not clear a
                      failure.
                    format: int32
                    type: integer
                  held:
                    description: Held counts the clusters, connected or not, that
                      are offered no update and keep what they have.
                    format: int32
                    type: integer
                  offline:
                    description: Offline counts the clusters that are not connected
                      and have not applied this content.
                    format: int32
                    type: integer
                  pending:
                    description: Pending counts the connected clusters that have not
                      reported yet.
                    format: int32
                    type: integer
                  targeted:
                    description: Targeted counts the selected clusters on which no
                      other SyncedObject of the release wins.
                    format: int32
                    type: integer
                  waiting:
                    description: Waiting counts those that are not offered this content
                      yet, because of their stage, their window, a dependency, a halt
                      or a rollback.
                    format: int32
                    type: integer
                required:
                - applied
                - failed
                - held
                - offline
                - pending
                - targeted
                type: object
                x-kubernetes-map-type: atomic
              conditions:
                description: Conditions are Ready, Applied and RolledOut.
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
              observedClusters:
                description: ObservedClusters identifies the Clusters that this status
                  counts, as observedGeneration identifies the spec.
                properties:
                  hash:
                    description: |-
                      Hash is opaque. It changes when a Cluster becomes or stops being targeted, is paused or resumed, or changes the values that
                      are substituted for it.
                    type: string
                  watchFilter:
                    description: WatchFilter is the manager's cache.watchFilter. If
                      it is set, only Clusters with that watch-filter label are counted.
                    type: string
                required:
                - hash
                type: object
                x-kubernetes-map-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              problems:
                description: Problems lists up to ten clusters on which the release
                  is not running, worst first.
                items:
                  description: Problem is one cluster where a release is not running.
                  properties:
                    cluster:
                      description: Cluster is the Cluster's name.
                      type: string
                    message:
                      description: Message explains the state.
                      type: string
                    state:
                      description: State is Failed, Held, Pending or Offline.
                      enum:
                      - Failed
                      - Held
                      - Pending
                      - Offline
                      type: string
                  required:
                  - cluster
                  - message
                  - state
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              rollout:
                description: Rollout is the state of the newest revision's rollout.
                  The SyncedObjects that Tender generates have none.
                properties:
                  acceptedFailures:
                    description: AcceptedFailures is how many failed clusters a person
                      has accepted by approving or promoting. They do not count towards
                      maxFailed.
                    format: int32
                    type: integer
                  contentOf:
                    description: ContentOf is set if a Secret changed while the spec
                      was rolled back. The revision then has the content of this earlier
                      one.
                    format: int32
                    type: integer
                  failedClusters:
                    description: FailedClusters are those that have failed on the
                      revision, and have not applied it since. Deleting one leaves
                      it here.
                    format: byte
                    type: string
                  failedContent:
                    description: |-
                      FailedContent has a hash of the objects of each rollout that has halted and not gone on, up to the last ten.
                      A later revision with the same objects is halted at once.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  fallback:
                    description: 'Fallback is the revision that a rollback returns
                      to while there is no stable one: the last that ran before it
                      was overtaken.'
                    format: int32
                    type: integer
                  haltedAt:
                    description: HaltedAt is when the rollout halted. It stays set
                      if the rollout is then rolled back.
                    format: date-time
                    type: string
                  handled:
                    description: Handled records the requests that the hub has dealt
                      with, so that none is carried out twice.
                    properties:
                      abort:
                        description: Abort is a value of tenderfleet.io/abort.
                        type: string
                      approve:
                        description: Approve is a value of tenderfleet.io/approve.
                        type: string
                      promote:
                        description: Promote is a value of tenderfleet.io/promote.
                        type: string
                      requests:
                        description: Requests are the answers that the hub has yet
                          to copy to their RolloutRequests.
                        items:
                          description: RequestAnswer is the answer to one RolloutRequest.
                          properties:
                            refusal:
                              description: Refusal says why it was refused. It is
                                absent if the request was carried out.
                              type: string
                            uid:
                              description: UID is the request's.
                              type: string
                          required:
                          - uid
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  hash:
                    description: Hash is the hash of its content.
                    type: string
                  observedSecrets:
                    description: ObservedSecrets is opaque. It identifies the resource
                      versions of those Secrets that the hub has compared with the
                      revision.
                    type: string
                  phase:
                    description: Phase is how far the rollout has come.
                    enum:
                    - Progressing
                    - AwaitingApproval
                    - Halted
                    - RolledBack
                    - Complete
                    type: string
                  promotedAt:
                    description: PromotedAt is when the release was last promoted.
                    format: date-time
                    type: string
                  revision:
                    description: Revision is the number of that revision.
                    format: int32
                    type: integer
                  secrets:
                    additionalProperties:
                      type: string
                    description: Secrets has a keyed hash of each shared Secret of
                      the revision, by name. It is empty for one that is not staged.
                    maxProperties: 32
                    type: object
                  stable:
                    description: Stable is the last revision whose rollout completed,
                      and that a cluster has applied. It is absent until there is
                      one.
                    format: int32
                    type: integer
                  stage:
                    description: Stage names the first stage that has not passed.
                    type: string
                  stages:
                    description: Stages are those of the strategy, in order, and the
                      last stage, rest. They no longer change once the rollout is
                      complete.
                    items:
                      description: StageStatus is one stage of a rollout.
                      properties:
                        applied:
                          description: Applied counts those that the revision selects,
                            that have applied it, and that have been heard from since.
                          format: int32
                          type: integer
                        askedAt:
                          description: AskedAt is when the hub asked the stage's clusters
                            to check the release again. From then on, only their answers
                            count.
                          format: date-time
                          type: string
                        clusters:
                          description: Clusters counts those in the stage, except
                            for any that are paused, held, outranked or have never
                            joined.
                          format: int32
                          type: integer
                        failed:
                          description: Failed counts those that fail on the revision
                            or went silent after fetching it, unless they were failing
                            before.
                          format: int32
                          type: integer
                        leaving:
                          description: Leaving counts those that the revision no longer
                            selects, and that still have the release.
                          format: int32
                          type: integer
                        members:
                          description: Members are the clusters that hold a place
                            in a stage that has started. They are dropped when the
                            rollout is complete.
                          format: byte
                          type: string
                        name:
                          description: Name is the stage's name.
                          type: string
                        offline:
                          description: Offline counts those that are not connected,
                            and have neither applied the revision nor failed.
                          format: int32
                          type: integer
                        passedAt:
                          description: PassedAt is when the stage passed.
                          format: date-time
                          type: string
                        soakStartedAt:
                          description: SoakStartedAt is when the stage's soak began.
                            Only a halt resets it.
                          format: date-time
                          type: string
                        startedAt:
                          description: StartedAt is when the stage's clusters could
                            first be offered the revision.
                          format: date-time
                          type: string
                      required:
                      - applied
                      - clusters
                      - failed
                      - name
                      - offline
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  strategy:
                    description: Strategy names the RolloutStrategy that the rollout
                      follows. It is absent if the revision went everywhere at once.
                    type: string
                required:
                - hash
                - phase
                - revision
                type: object
                x-kubernetes-map-type: atomic
              source:
                description: Source is what the hub has read from spec.sourceRef.
                properties:
                  content:
                    description: Content is the packed chart, or else the manifests,
                      compressed with gzip.
                    format: byte
                    type: string
                  digest:
                    description: Digest is that of the artifact which Flux made of
                      it. It is absent if that has yet to be read.
                    type: string
                  failure:
                    description: Failure says why the source cannot be used. The release
                      is held for as long as it is set.
                    type: string
                  forHelm:
                    description: ForHelm says that it was read as a chart.
                    type: boolean
                  ref:
                    description: Ref is the sourceRef that was read.
                    properties:
                      kind:
                        description: Kind is GitRepository, OCIRepository, Bucket
                          or HelmChart.
                        enum:
                        - GitRepository
                        - OCIRepository
                        - Bucket
                        - HelmChart
                        type: string
                      name:
                        description: Name is the source's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      path:
                        description: Path is the folder of the source that has the
                          kustomization or the manifests or, beside helm, the chart.
                          It defaults to the top.
                        maxLength: 1024
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  revision:
                    description: Revision is the source's revision, such as main@sha1:4f2a.
                    type: string
                required:
                - ref
                type: object
                x-kubernetes-map-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'a release''s name has at most 56 characters: shorten the name,
            or set spec.release'
          rule: has(self.spec.release) || size(self.metadata.name) <= 56
        - message: 'release is immutable: create a SyncedObject for the new release
            instead'
          rule: '(has(self.spec.release) ? self.spec.release : self.metadata.name)
            == (has(oldSelf.spec.release) ? oldSelf.spec.release : oldSelf.metadata.name)'
    served: true
    storage: true
    subresources:
      status: {}
