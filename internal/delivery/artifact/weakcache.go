package artifact

import (
	"maps"
	"sync"
	"weak"

	"github.com/tenderfleet/tender/internal/delivery/render"
)

// weakCache has a value for as long as anyone else holds it. The zero weakCache is ready to use.
type weakCache[T any] struct {
	mu     sync.Mutex
	values map[render.ContentKey]weak.Pointer[T]
	// building has a channel for each value that is being built, which is closed when that is done.
	building map[render.ContentKey]chan struct{}
	// swept is how many values were left when the keys of freed ones were last removed.
	swept int
}

// get returns the value of a key. If there is none, one caller builds it while the others wait, because an edit has every worker
// ask for the same content at once.
func (c *weakCache[T]) get(key render.ContentKey, build func() *T) *T {
	c.mu.Lock()
	for c.building[key] != nil {
		done := c.building[key]
		c.mu.Unlock()
		<-done
		c.mu.Lock()
	}
	if value := c.values[key].Value(); value != nil {
		c.mu.Unlock()
		return value
	}
	if c.values == nil {
		c.values, c.building = map[render.ContentKey]weak.Pointer[T]{}, map[render.ContentKey]chan struct{}{}
	}
	done := make(chan struct{})
	c.building[key] = done
	c.mu.Unlock()

	var pointer weak.Pointer[T]
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sweep()
		c.values[key] = pointer
		delete(c.building, key)
		close(done)
	}()
	value := build()
	pointer = weak.Make(value)
	return value
}

// sweep removes the keys of freed values whenever the cache has grown by half. That costs far less than a cleanup function for each value.
func (c *weakCache[T]) sweep() {
	if len(c.values) > c.swept+c.swept/2 {
		maps.DeleteFunc(c.values, func(_ render.ContentKey, value weak.Pointer[T]) bool { return value.Value() == nil })
		c.swept = len(c.values)
	}
}
