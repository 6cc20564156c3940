package reconciler

import (
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// ObjectMap is what a controller remembers of each object between reconciles, none
// of which it needs after a restart. The zero ObjectMap is ready for use.
type ObjectMap[V any] struct {
	mu     sync.Mutex
	values map[types.NamespacedName]V
}

// Get returns the zero value for an object that is not remembered.
func (m *ObjectMap[V]) Get(key types.NamespacedName) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[key]
}

// Set remembers a value.
func (m *ObjectMap[V]) Set(key types.NamespacedName, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[types.NamespacedName]V{}
	}
	m.values[key] = value
}

// All returns a copy of all that is remembered.
func (m *ObjectMap[V]) All() map[types.NamespacedName]V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.values)
}

// Forget drops an object.
func (m *ObjectMap[V]) Forget(key types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}
