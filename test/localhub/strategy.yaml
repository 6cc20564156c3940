# A strategy that is quick enough to watch: store-0042 gets a change first, and store-0107 once a person has approved it.
apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata:
  name: with-approval
  namespace: stores
spec:
  stages:
    - name: canary
      clusterSelector:
        matchLabels: {ring: canary}
      soak: 5s
    - name: everyone
      upTo: 100%
      approval: true
  rollbackAfter: 30s
