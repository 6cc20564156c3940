apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata: {name: shops}
spec:
  stages:
    - {name: lab, clusterSelector: {matchLabels: {ring: lab}}, soak: 1h}
    - {name: first, upTo: 5, soak: 12h}
    - {name: tenth, upTo: 10%, approval: true}
  maxFailed: 0
  minApplied: 50%
  rollbackAfter: 10m
  windows:
    - {days: [Mon, Tue, Wed, Thu], start: "01:00", duration: 4h, clusterSelector: {matchLabels: {region: emea}}}
  freezes:
    - {from: "2096-11-25", until: "2096-12-01"}
