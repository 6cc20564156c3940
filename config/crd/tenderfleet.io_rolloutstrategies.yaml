---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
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
