// Package notify lets a long-lived component send changes to controllers, which are replaced whenever the manager rebuilds them.
package notify

import (
	"context"
	"sync"
)

// Topic calls its subscribers with each value. The zero Topic is ready for use.
type Topic[T any] struct {
	mu          sync.RWMutex
	subscribers map[*func(T)]struct{}
}

// Subscribe calls receive with each published value until ctx ends. receive runs on the publisher's goroutine, so it should only enqueue.
func (t *Topic[T]) Subscribe(ctx context.Context, receive func(T)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.subscribers == nil {
		t.subscribers = map[*func(T)]struct{}{}
	}
	t.subscribers[&receive] = struct{}{}
	context.AfterFunc(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.subscribers, &receive)
	})
}

// Publish calls every subscriber.
func (t *Topic[T]) Publish(value T) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for receive := range t.subscribers {
		(*receive)(value)
	}
}
