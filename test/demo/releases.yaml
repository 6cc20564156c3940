apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata: {name: shops}
spec:
  stages:
    - {name: lab, clusterSelector: {matchLabels: {ring: lab}}}
    - {name: quarter, upTo: 25%, soak: 5s}
    - {name: most, upTo: 75%, soak: 1m}
    - {name: everyone, upTo: 100%, approval: true}
  maxFailed: 2%
  rollbackAfter: 10m
  windows: # Give a shop the label ring=night, and it changes only at night in its own time zone.
    - {start: "01:00", duration: 4h, clusterSelector: {matchLabels: {ring: night}}}
---
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: payments}
spec:
  clusterSelector: {matchLabels: {tenderfleet.io/simulated: "true"}}
  substitute: true
  objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: payments}, data: {terminal: "${cluster.values.terminalID}"}}
---
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: signage}
spec:
  clusterSelector: {matchLabels: {tenderfleet.io/simulated: "true"}}
  objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: signage}, data: {playlist: winter}}
---
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: lab-tools}
spec:
  clusterSelector: {matchLabels: {ring: lab}}
  repairInterval: 10s
  timeout: 10s
  objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: lab-tools}, data: {tracing: "on"}}
