// Package plan decides what each release of one cluster is offered. It is pure, so the controller and tenderctl get the same
// answer from the same objects.
//
// It keeps three values apart, and no step changes the result of an earlier one:
//
//  1. A [Goal] is what is wanted once every rollout is complete: which SyncedObject supplies the release and with what content, or
//     that the release is removed or held. [Goals] returns them, and previews need no more.
//  2. An intent is the content that the cluster may be served now, given what it is known to run, its stage and its window.
//  3. A [Decision] is what the index says. It comes last, because a release's digest depends on the objects that it shares with the
//     other releases' intents. [Decide] returns them.
//
// These rules hold:
//
//   - A release is removed only for a [Removal]. If the hub cannot tell whether a cluster is selected, the cluster keeps the release.
//   - No cluster goes backwards. The index tells a cluster to run a revision only if the rollout admits the cluster to the newest
//     one, if that is a rollback, or if the hub knows that the cluster has nothing newer. Otherwise the cluster keeps what it has.
//   - A hub that may have been restored changes nothing on a cluster until it can explain what that runs, or a person acts.
//   - A change with no revision waits for its turn in a ramp, under a strategy and for a generated release.
//   - A digest depends only on a revision and the cluster's inputs, of which a [Handover] is one. Equal content is no change, however it is packed.
package plan
