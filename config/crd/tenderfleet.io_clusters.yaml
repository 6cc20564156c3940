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
    - jsonPath: .status.phase
      name: Phase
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
    - jsonPath: .status.controlPlaneEndpoint.host
      name: Endpoint
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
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
              controlPlaneEndpoint:
                description: ControlPlaneEndpoint is where the cluster's API server
                  listens. It overrides the endpoint that GKE or a provider reports.
                properties:
                  host:
                    description: Host is a DNS name or an IP address, with no scheme,
                      port or brackets.
                    maxLength: 253
                    minLength: 1
                    type: string
                  port:
                    default: 6443
                    description: Port is the API server's port.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                required:
                - host
                type: object
                x-kubernetes-validations:
                - fieldPath: .host
                  message: host is a DNS name or an IP address, with no scheme, port
                    or brackets
                  rule: self.host.matches('^[-A-Za-z0-9_.]+$') || self.host.matches('^[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*$')
              controlPlaneRef:
                description: ControlPlaneRef names the Cluster API provider's object,
                  in this namespace, that manages the cluster's control plane.
                properties:
                  apiGroup:
                    description: APIGroup is the kind's group, without a version.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'apiGroup has no version: the contract label of the
                        kind''s CRD gives that'
                      rule: '!self.contains(''/'')'
                  kind:
                    description: Kind is the object's kind.
                    maxLength: 63
                    pattern: ^[A-Za-z][-A-Za-z0-9]*$
                    type: string
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
              deletionPolicy:
                default: Orphan
                description: 'DeletionPolicy says what deleting the Cluster does to
                  its infrastructure: Orphan leaves it running, and Delete deletes
                  it.'
                enum:
                - Orphan
                - Delete
                type: string
              gke:
                description: GKE describes the cluster at Google. It is required if
                  the type is GKE, and not allowed otherwise.
                properties:
                  location:
                    description: Location is a region or a zone. It is immutable.
                    maxLength: 63
                    pattern: ^[a-z][-a-z0-9]*[a-z0-9]$
                    type: string
                  name:
                    description: |-
                      Name is the cluster's name at Google; a cluster that already has it is adopted. It
                      defaults to the Cluster's name with a hash of its namespace and name, and is immutable.
                    maxLength: 40
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  nodePool:
                    default: {}
                    description: NodePool describes the cluster's nodes.
                    properties:
                      autoscaling:
                        description: Autoscaling lets GKE choose the number of nodes.
                          Removing it switches autoscaling off, and resizes the pool
                          to nodeCount.
                        properties:
                          maxNodeCount:
                            description: MaxNodeCount is the maximum number of nodes.
                            format: int32
                            minimum: 1
                            type: integer
                          minNodeCount:
                            default: 0
                            description: MinNodeCount is the minimum number of nodes.
                            format: int32
                            minimum: 0
                            type: integer
                        required:
                        - maxNodeCount
                        type: object
                        x-kubernetes-validations:
                        - message: minNodeCount cannot be above maxNodeCount
                          rule: self.minNodeCount <= self.maxNodeCount
                      diskSizeGB:
                        description: DiskSizeGB is the size of each node's disk. It
                          is immutable.
                        format: int32
                        minimum: 10
                        type: integer
                      machineType:
                        description: MachineType is a Compute Engine machine type.
                          It is immutable.
                        maxLength: 63
                        pattern: ^[a-z][-a-z0-9]*[a-z0-9]$
                        type: string
                      nodeCount:
                        description: NodeCount is the number of nodes. With autoscaling,
                          it is the number that a new pool starts with.
                        format: int32
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: 'gke.nodePool.machineType is immutable: Google cannot
                        change it, so register a new Cluster instead'
                      rule: '!has(oldSelf.machineType) || (has(self.machineType) &&
                        self.machineType == oldSelf.machineType)'
                    - message: 'gke.nodePool.diskSizeGB is immutable: Google cannot
                        change it, so register a new Cluster instead'
                      rule: '!has(oldSelf.diskSizeGB) || (has(self.diskSizeGB) &&
                        self.diskSizeGB == oldSelf.diskSizeGB)'
                  projectID:
                    description: ProjectID is the Google Cloud project. It is immutable.
                    maxLength: 100
                    pattern: ^([a-z][-.a-z0-9]*:)?[a-z][-a-z0-9]*[a-z0-9]$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: 'gke.projectID is immutable: Google cannot change it, so
                    register a new Cluster instead'
                  rule: '!has(oldSelf.projectID) || (has(self.projectID) && self.projectID
                    == oldSelf.projectID)'
                - message: 'gke.location is immutable: Google cannot change it, so
                    register a new Cluster instead'
                  rule: '!has(oldSelf.location) || (has(self.location) && self.location
                    == oldSelf.location)'
                - message: 'gke.name is immutable: Google cannot change it, so register
                    a new Cluster instead'
                  rule: '!has(oldSelf.name) || (has(self.name) && self.name == oldSelf.name)'
              infrastructureRef:
                description: InfrastructureRef names the Cluster API provider's object,
                  in this namespace, that manages the cluster's infrastructure.
                properties:
                  apiGroup:
                    description: APIGroup is the kind's group, without a version.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'apiGroup has no version: the contract label of the
                        kind''s CRD gives that'
                      rule: '!self.contains(''/'')'
                  kind:
                    description: Kind is the object's kind.
                    maxLength: 63
                    pattern: ^[A-Za-z][-A-Za-z0-9]*$
                    type: string
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
              longPoll:
                description: |-
                  LongPoll says whether the cluster keeps a request open, so that it hears of a change at once. It overrides the hub's
                  delivery.longPoll.enabled.
                type: boolean
              paused:
                description: Paused stops Tender from changing the cluster, which
                  keeps running what it has.
                type: boolean
              pollInterval:
                description: PollInterval is how often the cluster checks for changes,
                  from 1s to 24h. It overrides the hub's delivery.pollInterval.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: pollInterval is a duration from 1s to 24h, with the units
                    s, m and h, such as 15m
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('24h')
              timeZone:
                description: TimeZone is the cluster's own, such as Europe/Berlin.
                  Maintenance windows and freezes are in this time. It defaults to
                  UTC.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: timeZone is a name from the tz database, such as Europe/Berlin
                    or America/New_York
                  rule: self.matches('^([A-Z][-+A-Za-z0-9_]*(/[-+A-Za-z0-9_]+)*)?$')
                    && self != 'Local'
              token:
                default: {}
                description: Token controls the credential with which the cluster
                  reaches the hub.
                properties:
                  generation:
                    default: 1
                    description: Generation numbers the token. Increase it to rotate
                      the token. It cannot be lowered.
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
                description: |-
                  Type is GKE for a cluster that Tender creates at Google. Any other word, such as k3s, describes a cluster that it does not
                  create. It is immutable.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'type is immutable: register a new Cluster instead'
                  rule: self == oldSelf
                - message: write the type as GKE, in capitals
                  rule: self == 'GKE' || self.lowerAscii() != 'gke'
              values:
                additionalProperties:
                  type: string
                description: Values are strings that SyncedObjects read as ${cluster.values.KEY}.
                maxProperties: 256
                type: object
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: 'type GKE needs spec.gke; write gke: {} to take every default
                from the manager''s configuration'
              rule: self.type != 'GKE' || has(self.gke)
            - message: 'gke is only for type GKE: remove it, or change the type'
              rule: self.type == 'GKE' || !has(self.gke)
            - message: 'a GKE cluster has no provider: remove infrastructureRef and
                controlPlaneRef'
              rule: self.type != 'GKE' || !(has(self.infrastructureRef) || has(self.controlPlaneRef))
          status:
            description: Status is the observed state of the cluster.
            properties:
              conditions:
                description: Conditions describe the cluster's state. The message
                  of a false condition gives the cause and the fix.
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
              controlPlaneEndpoint:
                description: ControlPlaneEndpoint is the endpoint in the spec, or
                  else the one that GKE or a provider reports.
                properties:
                  host:
                    description: Host is a DNS name or an IP address, with no scheme,
                      port or brackets.
                    maxLength: 253
                    minLength: 1
                    type: string
                  port:
                    default: 6443
                    description: Port is the API server's port.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                required:
                - host
                type: object
                x-kubernetes-map-type: atomic
              delivery:
                description: Delivery lists the releases that the cluster is offered,
                  and what it has reported about them.
                properties:
                  digest:
                    description: Digest identifies the cluster's current index, which
                      is the artifact that lists its releases.
                    type: string
                  earlierToken:
                    description: EarlierToken is the token that died with an earlier
                      Cluster of this name.
                    properties:
                      generation:
                        description: Generation numbers the token.
                        format: int64
                        type: integer
                      revoked:
                        description: Revoked says that the token was revoked before
                          the deletion, so it cannot be readmitted.
                        type: boolean
                    required:
                    - generation
                    type: object
                  history:
                    description: History has the last 20 changes of the releases,
                      oldest first.
                    items:
                      description: ReleaseChange is one change of a release's state
                        or revision on a cluster.
                      properties:
                        input:
                          description: Input names what has changed, if that is not
                            the revision. It is set where such changes ramp up.
                          type: string
                        left:
                          description: Left is set if the release has left the cluster's
                            index, and says what became of its objects. State is then
                            Removing.
                          enum:
                          - Removed
                          - Orphaned
                          type: string
                        number:
                          description: Number is the revision that the cluster was
                            offered. It is absent for a release that has no revisions.
                          format: int32
                          type: integer
                        release:
                          description: Release is the release's name.
                          type: string
                        state:
                          description: State is the release's new state.
                          enum:
                          - Pending
                          - Applied
                          - Failed
                          - Held
                          - Removing
                          - Waiting
                          type: string
                        time:
                          description: Time is when the hub recorded the change.
                          format: date-time
                          type: string
                      required:
                      - release
                      - state
                      - time
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  hubIdentity:
                    description: |-
                      HubIdentity is a fingerprint of the Secret tender-identity as it was when the hub last heard from the cluster. The hub uses
                      it to detect that the Secret has been lost or replaced.
                    type: string
                  hubRestoredAt:
                    description: |-
                      HubRestoredAt is the last time that the hub started after a long absence, and so may have been restored. The hub uses it
                      to tell whether this status has taken that into account.
                    format: date-time
                    type: string
                  incarnation:
                    description: |-
                      Incarnation sets the Cluster's tokens apart from those of earlier Clusters of its name, which the hub refuses.
                      It is absent for the first Cluster that had the name.
                    format: int64
                    type: integer
                  indexFailure:
                    description: IndexFailure says whether pulling or applying the
                      index has failed, while the Applied condition has the reason
                      IndexFailed.
                    type: string
                  lastSeen:
                    description: |-
                      LastSeen is when the hub last heard from a cluster that is no longer connected. It is absent while the cluster is connected,
                      so that a poll costs no write, and if the cluster went silent while no manager ran.
                    format: date-time
                    type: string
                  longPoll:
                    description: LongPoll is Offered, Working, Interrupted or NoCapacity.
                      It is absent if the settings give the cluster no long poll.
                    type: string
                  orphanedCharts:
                    description: OrphanedCharts names the HelmReleases of the releases
                      that have left the index, until the cluster has suspended them.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  pollInterval:
                    description: |-
                      PollInterval is the interval in the last index that the cluster fetched: ten times the setting while the long poll works.
                      The hub measures the cluster's silence by it, so changing delivery.pollInterval disconnects no cluster. It is unset with a registry.
                    type: string
                  releases:
                    description: Releases are the releases in the index, sorted by
                      name.
                    items:
                      description: ReleaseStatus is one release on one cluster.
                      properties:
                        appliedAt:
                          description: AppliedAt is when the hub heard that the cluster
                            had applied what it runs.
                          format: date-time
                          type: string
                        blockedBy:
                          description: BlockedBy is the reason that goes with Held
                            or Waiting.
                          type: string
                        changedInput:
                          description: ChangedInput names the input behind a change
                            with no revision, while that waits, is pending or fails.
                          type: string
                        contentHash:
                          description: ContentHash identifies the objects in that
                            artifact, whichever way they are packed. It is set where
                            changes are gradual.
                          type: string
                        failedBefore:
                          description: FailedBefore says that the release was already
                            failing on the stable revision, so that a failure does
                            not halt the rollout.
                          type: boolean
                        failsOn:
                          description: FailsOn is the number of the revision on which
                            a release fails that is also held or waiting.
                          format: int32
                          type: integer
                        held:
                          description: |-
                            Held says why a release that has failed is also held, so that no edit reaches the cluster.
                            It is empty in the state Held, where Message says why.
                          type: string
                        helm:
                          description: Helm is set while the cluster may have the
                            release under Helm.
                          properties:
                            adopting:
                              description: Adopting says that Helm has yet to take
                                over the objects that Flux applied for the release.
                              type: boolean
                            keeping:
                              description: |-
                                Keeping has the release's other objects, which stay until the uninstall has ended. Each line has an apiVersion, a kind, a namespace
                                and a name, with one space between them.
                              type: string
                            leaving:
                              description: |-
                                Leaving has the namespaces, with spaces between them, in which the cluster has yet to let go of a Helm release. It uninstalls
                                that if the release is being removed, and otherwise leaves its objects as they are.
                              type: string
                            namespace:
                              description: Namespace is where the cluster has been
                                told to install the release with Helm.
                              type: string
                          type: object
                        keptAt:
                          description: |-
                            KeptAt is set while the hub may have been restored, and so leaves the release as it is. It identifies the SyncedObject's
                            content at that time, because an edit ends the wait.
                          type: string
                        lastDrift:
                          description: LastDrift is the last time that Flux had to
                            repair the release.
                          properties:
                            objects:
                              description: Objects names up to ten of the objects,
                                each as Kind/namespace/name or Kind/name.
                              items:
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: atomic
                            time:
                              description: Time is when the hub heard of the repair.
                                While the same objects keep drifting, it advances
                                once an hour.
                              format: date-time
                              type: string
                          required:
                          - objects
                          - time
                          type: object
                        message:
                          description: Message says why the release is held, is waiting
                            or has failed.
                          type: string
                        name:
                          description: Name is the release's name.
                          type: string
                        notReportedSince:
                          description: |-
                            NotReportedSince is set while the cluster is connected and has stopped reporting on this release, as after `flux suspend`.
                            The other fields then say what was true at that time.
                          format: date-time
                          type: string
                        offered:
                          description: Offered is the number of the SyncedObjectRevision
                            that the cluster's index names. It is absent if the index
                            names none.
                          format: int32
                          type: integer
                        promoted:
                          description: Promoted says that a pending offer was promoted,
                            so that it stands outside the cluster's window.
                          type: boolean
                        pruneFailed:
                          description: PruneFailed says that Flux could not delete
                            an object that has left the release, and has not reported
                            deleting it since.
                          type: boolean
                        reason:
                          description: Reason names why the release is held, is waiting
                            or has failed.
                          type: string
                        revision:
                          description: |-
                            Revision is the digest of the release's artifact. While the release is held, it is
                            the one that fails on the cluster, or else the last that the cluster applied.
                          type: string
                        running:
                          description: Running is the number of the revision that
                            the cluster last applied. It is absent if there is none,
                            or the hub does not know.
                          format: int32
                          type: integer
                        runningFrom:
                          description: RunningFrom names the SyncedObject that Running
                            is a revision of, if it is not the one that supplies the
                            release now.
                          type: string
                        state:
                          description: State is the release's state on this cluster.
                          enum:
                          - Pending
                          - Applied
                          - Failed
                          - Held
                          - Removing
                          - Waiting
                          type: string
                        stopsRamp:
                          description: StopsRamp says that the cluster fails on a
                            change with no revision, which counts towards maxFailed.
                          type: boolean
                        syncedObject:
                          description: SyncedObject names the SyncedObject that supplies
                            the release to this cluster, or that asked for its removal.
                          type: string
                        waiting:
                          description: Waiting says what a release that has failed
                            is also waiting for. It is empty in the state Waiting,
                            where Message says that.
                          type: string
                        wentSilentOn:
                          description: WentSilentOn is the number of a revision that
                            the cluster fetched, and then went silent. The rollout
                            counts that as a failure.
                          format: int32
                          type: integer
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
                x-kubernetes-map-type: atomic
              failureMessage:
                description: FailureMessage is copied from the provider or from Config
                  Connector.
                type: string
              failureReason:
                description: FailureReason is copied from the provider or from Config
                  Connector.
                type: string
              gke:
                description: GKE has the settings that the cluster was created with
                  at Google, including defaults.
                properties:
                  clusterOrigin:
                    description: |-
                      ClusterOrigin says whether Tender creates the cluster or adopts it. Tender assumes that a cluster named in spec.gke.name
                      exists, and that any other is new. This field is set only after Google has shown that assumption to be wrong.
                    enum:
                    - Created
                    - Adopted
                    type: string
                  diskSizeGB:
                    description: DiskSizeGB is the size of each node's disk.
                    format: int32
                    type: integer
                  location:
                    description: Location is the region or zone.
                    maxLength: 63
                    type: string
                  machineType:
                    description: MachineType is the nodes' machine type.
                    maxLength: 63
                    type: string
                  name:
                    description: Name is the cluster's name at Google.
                    maxLength: 40
                    type: string
                  nodeCount:
                    description: NodeCount is the number of nodes that was last asked
                      for, in each zone.
                    format: int32
                    type: integer
                  nodePoolOrigin:
                    description: NodePoolOrigin says the same of the node pool, which
                      Tender assumes to be new.
                    enum:
                    - Created
                    - Adopted
                    type: string
                  projectID:
                    description: ProjectID is the Google Cloud project.
                    maxLength: 100
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              kubeconfig:
                description: Kubeconfig says when the kubeconfig in the Secret <cluster>-kubeconfig
                  expires and is renewed.
                properties:
                  expiresAt:
                    description: ExpiresAt is when the first of its certificates expires.
                    format: date-time
                    type: string
                  renewAt:
                    description: RenewAt is when Tender will replace the client certificate.
                      It is absent if Tender does not renew this kubeconfig.
                    format: date-time
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              phase:
                description: Phase summarizes the conditions, for display.
                enum:
                - Pending
                - Provisioning
                - Provisioned
                - Deleting
                - Failed
                type: string
              plugins:
                description: Plugins lists the plugins that run on the Cluster, and
                  those that used to.
                items:
                  description: PluginStatus says whether a plugin still keeps the
                    objects that it created for a Cluster up to date.
                  properties:
                    name:
                      description: Name is the plugin's name.
                      type: string
                    state:
                      description: |-
                        State is Active if the plugin runs on the Cluster. Otherwise it is Disabled, NotSelected or NotInstalled:
                        what the plugin created is still there, but is no longer kept current.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Cluster's name has at most 63 characters, since it is used as
            a label value
          rule: size(self.metadata.name) <= 63
        - message: 'projectID, location, name, machineType and diskSizeGB are immutable:
            the cluster was created with the values in status.gke'
          rule: '!has(self.spec.gke) || !has(oldSelf.status) || !has(oldSelf.status.gke)
            || ((!has(self.spec.gke.projectID) || has(oldSelf.spec.gke.projectID)
            || self.spec.gke.projectID == oldSelf.status.gke.projectID) && (!has(self.spec.gke.location)
            || has(oldSelf.spec.gke.location) || self.spec.gke.location == oldSelf.status.gke.location)
            && (!has(self.spec.gke.name) || has(oldSelf.spec.gke.name) || self.spec.gke.name
            == oldSelf.status.gke.name) && (!has(self.spec.gke.nodePool.machineType)
            || has(oldSelf.spec.gke.nodePool.machineType) || self.spec.gke.nodePool.machineType
            == oldSelf.status.gke.machineType) && (!has(self.spec.gke.nodePool.diskSizeGB)
            || has(oldSelf.spec.gke.nodePool.diskSizeGB) || self.spec.gke.nodePool.diskSizeGB
            == oldSelf.status.gke.diskSizeGB))'
    served: true
    storage: true
    subresources:
      status: {}
