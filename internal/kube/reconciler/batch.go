package reconciler

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Batch gathers objects that are to be reconciled after a delay, and adds them to the queue together. Adding thousands one by one
// would wake the queue's goroutines for each, and take the CPU from the edit that causes them.
type Batch struct {
	Queue    Queue
	Priority int
	// Gather returns how long objects are gathered, and Delay how long they then wait in the queue.
	Gather, Delay func() time.Duration

	mu      sync.Mutex
	pending sets.Set[types.NamespacedName]
}

// Add adds objects to the batch.
func (b *Batch) Add(keys ...types.NamespacedName) {
	if len(keys) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending == nil {
		b.pending = sets.New[types.NamespacedName]()
		time.AfterFunc(b.Gather(), b.flush)
	}
	b.pending.Insert(keys...)
}

func (b *Batch) flush() {
	b.mu.Lock()
	pending := b.pending
	b.pending = nil
	b.mu.Unlock()
	Enqueue(b.Queue, b.Priority, b.Delay(), pending.UnsortedList()...)
}
