package v1alpha1

// ReadyCondition is true on a Cluster once the hub has done its part, and on a
// SyncedObject that is valid and published.
const ReadyCondition = "Ready"
