package v1alpha1

// Reasons of a SyncedObject's Applied condition while its clusters let others change first.
const (
	// AwaitingTurnReason means that a ramp, or maxConcurrent, has yet to let some connected clusters change.
	AwaitingTurnReason = "AwaitingTurn"
	// RampStoppedReason means that a change with no revision has failed, and is kept from some clusters.
	RampStoppedReason = "RampStopped"
)
