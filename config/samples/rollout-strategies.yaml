# A strategy has no effect until a SyncedObject names it in spec.rolloutStrategy.
# The exception is one named default, which applies to every SyncedObject of its namespace that names none.
apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata: {name: canary-first, namespace: stores}
spec:
  stages: # The remaining clusters are a last stage, named rest.
    - {name: canary, clusterSelector: {matchLabels: {ring: canary}}, soak: 10m}
  rollbackAfter: 5m
---
apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata: {name: overnight, namespace: stores}
spec:
  stages:
    - {name: first, upTo: 5, soak: 12h}
    - {name: tenth, upTo: 10%, soak: 24h} # This includes the first five.
    - {name: half, upTo: 50%, approval: true}
  maxFailed: 2%
  minApplied: 80%
  rollbackAfter: 30m
  windows: # These are in each Cluster's spec.timeZone.
    - {days: [Mon, Tue, Wed, Thu], start: "01:00", duration: 4h}
