// Package sourcecache parses each generation of a SyncedObject once, joins it with its revisions and its RolloutStrategy,
// and shares the result between the delivery and syncedObject controllers.
//
// The two controllers meet here, by versions and never by clocks:
//
//   - Every change gets a version that is higher than any before it in this process, even in an earlier Cache.
//   - A View has every change up to its Version. Delivery records that version with each plan, so the syncedObject
//     controller knows whether a cluster's plan has seen an edit.
//   - The syncedObject controller says which version of a SyncedObject it has decided on, and delivery waits for that
//     where a plan needs the stages.
//
// Entries and Views are immutable, and no lock is held during a request.
package sourcecache
