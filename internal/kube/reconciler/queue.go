package reconciler

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Enqueue adds objects to a controller's queue, after a delay. A higher priority
// goes first, and controller-runtime's own is 0. An object that is already waiting
// keeps the higher priority and the earlier time, so a burst costs one reconcile.
func Enqueue(queue Queue, priority int, after time.Duration, keys ...types.NamespacedName) {
	requests := make([]reconcile.Request, len(keys))
	for i, key := range keys {
		requests[i].NamespacedName = key
	}
	prioritized := queue.(priorityqueue.PriorityQueue[reconcile.Request]) // controller-runtime gives sources no other.
	prioritized.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: after}, requests...)
}
