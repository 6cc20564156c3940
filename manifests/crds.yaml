apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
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
                  x-kubernetes-map-type: atomic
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: rolloutstrategies.tenderfleet.io
spec:
  group: tenderfleet.io
  names:
    categories:
    - tender
    kind: RolloutStrategy
    listKind: RolloutStrategyList
    plural: rolloutstrategies
    shortNames:
    - trs
    singular: rolloutstrategy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.stages[0].name
      name: First stage
      type: string
    - jsonPath: .spec.maxFailed
      name: Max failed
      type: string
    - jsonPath: .spec.minApplied
      name: Min applied
      type: string
    - jsonPath: .spec.rollbackAfter
      name: Rollback after
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'RolloutStrategy describes how the SyncedObjects that use it
          reach their clusters: in stages, inside maintenance windows, and with a
          failure budget.'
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
            description: Spec has the stages, the failure budget and the windows.
            properties:
              freezes:
                description: Freezes are periods in which nothing changes, even inside
                  a window.
                items:
                  description: Freeze is a period in each cluster's own time zone.
                  properties:
                    clusterSelector:
                      description: ClusterSelector limits the freeze to the Clusters
                        with these labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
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
                    from:
                      description: From is its first day, such as "2026-11-25", or
                        the time at which it begins, such as "2026-11-25T18:00".
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: from is a date such as 2026-11-25, or a time such
                          as 2026-11-25T18:00 with no seconds or time zone; put it
                          in quotes, or some YAML tools add those
                        rule: self.matches('^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T([01][0-9]|2[0-3]):[0-5][0-9])?$')
                      - message: from names a day that its month does not have
                        rule: '!self.matches(''^[0-9]{4}-(02-3[01]|(04|06|09|11)-31)'')
                          && (!self.matches(''^[0-9]{4}-02-29'') || int(self.substring(0,
                          4)) % 4 == 0)'
                    until:
                      description: Until is its last day, all of which is frozen,
                        or the time at which it ends.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: until is a date such as 2026-12-01, or a time such
                          as 2026-12-01T06:00 with no seconds or time zone; put it
                          in quotes, or some YAML tools add those
                        rule: self.matches('^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T([01][0-9]|2[0-3]):[0-5][0-9])?$')
                      - message: until names a day that its month does not have
                        rule: '!self.matches(''^[0-9]{4}-(02-3[01]|(04|06|09|11)-31)'')
                          && (!self.matches(''^[0-9]{4}-02-29'') || int(self.substring(0,
                          4)) % 4 == 0)'
                  required:
                  - from
                  - until
                  type: object
                  x-kubernetes-validations:
                  - message: a freeze cannot end before it begins
                    rule: self.from <= self.until || self.from.startsWith(self.until)
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              maxConcurrent:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxConcurrent is how many clusters may change at once in one release: a number, or a share of the release's clusters,
                  rounded up. If it is not set, a whole stage changes at once.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: maxConcurrent is a number of clusters from 1 to 1000000
                    without quotes, or a whole percentage from 1% to 100%
                  rule: 'type(self) == int ? self >= 1 && self <= 1000000 : self.matches(''^(100|[1-9][0-9]?)%$'')'
              maxFailed:
                anyOf:
                - type: integer
                - type: string
                default: 0
                description: |-
                  MaxFailed is how many clusters may fail before the rollout halts, or a ramp stops: a number, or a share of the
                  clusters that were offered the change, rounded down. It defaults to 0.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: maxFailed is a number of clusters from 0 to 1000000 without
                    quotes, or a whole percentage up to 100%
                  rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              minApplied:
                anyOf:
                - type: integer
                - type: string
                default: 50%
                description: |-
                  MinApplied is how many of a stage's clusters must apply the revision before the stage passes: a number, or a
                  share of the stage with its offline clusters, rounded up. At least one always must. It defaults to 50%.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: minApplied is a number of clusters from 0 to 1000000 without
                    quotes, or a whole percentage up to 100%
                  rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              rollbackAfter:
                description: RollbackAfter is how long a rollout stays halted before
                  it is rolled back. If it is not set, a halted rollout waits for
                  a person.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: rollbackAfter needs a number and a unit (s, m or h), such
                    as 10m, or 24h for a day
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
              stages:
                description: |-
                  Stages are the groups of clusters that get a new revision one after the other. A cluster is in the
                  first stage that takes it. All remaining clusters are an implied last stage, named rest.
                items:
                  description: Stage is a group of clusters that gets a revision together.
                  properties:
                    approval:
                      description: Approval makes the stage wait for `tenderctl rollout
                        approve` before it starts.
                      type: boolean
                    clusterSelector:
                      description: ClusterSelector limits the stage to the Clusters
                        with these labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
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
                    name:
                      description: Name identifies the stage in statuses.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: 'rest is the name of the implied last stage: choose
                          another'
                        rule: self != 'rest'
                    soak:
                      description: Soak is how long the stage must stay healthy before
                        the next one starts.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: soak needs a number and a unit (s, m or h), such
                          as 30m, or 24h for a day
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                    upTo:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        UpTo is how many clusters are in this stage and all earlier ones together: a number, or a share of the
                        release's clusters, rounded up. They are chosen by a hash of their names, so the same clusters lead every release.
                      pattern: ^(100|[1-9][0-9]?)%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: upTo is a number of clusters from 1 to 1000000 without
                          quotes, or a whole percentage from 1% to 100%
                        rule: 'type(self) == int ? self >= 1 && self <= 1000000 :
                          self.endsWith(''%'')'
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a stage needs clusterSelector, upTo or both
                    rule: has(self.clusterSelector) || has(self.upTo)
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: 'two stages have the same name: rename one of them'
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
                - message: upTo counts the clusters of the earlier stages too, so
                    it cannot shrink from one stage to the next
                  rule: self.filter(s, has(s.upTo) && type(s.upTo) == int).map(s,
                    int(s.upTo)).isSorted()
                - message: upTo counts the clusters of the earlier stages too, so
                    its percentage cannot shrink from one stage to the next
                  rule: self.map(s, has(s.upTo) && type(s.upTo) == string && s.upTo.size()
                    > 1, double(s.upTo.substring(0, s.upTo.size() - 1))).isSorted()
              windows:
                description: Windows are the times at which what a cluster is offered
                  may change. A cluster that no window selects may change at any time.
                items:
                  description: Window is a time of the week, in each cluster's own
                    time zone.
                  properties:
                    clusterSelector:
                      description: ClusterSelector limits the window to the Clusters
                        with these labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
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
                    days:
                      description: Days are those on which the window opens. If there
                        are none, it opens every day.
                      items:
                        description: Weekday is a day of the week.
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      maxItems: 7
                      type: array
                      x-kubernetes-list-type: set
                    duration:
                      description: Duration is how long it stays open, up to a week.
                        It may reach into the next day.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: duration needs a number and a unit (s, m or h), such
                          as 4h, or 24h for a day, and is more than 0 and at most
                          168h
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')
                          && duration(self) > duration('0s') && duration(self) <=
                          duration('168h')
                    start:
                      description: Start is the time of day at which it opens, such
                        as "01:00".
                      maxLength: 16
                      type: string
                      x-kubernetes-validations:
                      - message: start is a time of day in hours and minutes, from
                          00:00 to 23:59
                        rule: self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                  required:
                  - duration
                  - start
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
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
                  x-kubernetes-map-type: atomic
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
