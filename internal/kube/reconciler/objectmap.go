package reconciler

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// ObjectMap holds a value for each object between reconciles. It is lost at a restart, so a controller must be able to do without it.
// It is safe for concurrent use, and the zero ObjectMap is ready for use.
type ObjectMap[V any] struct {
	mu     sync.Mutex
	values map[types.NamespacedName]V
}

// Get returns the value for an object, or the zero value if there is none.
func (m *ObjectMap[V]) Get(key types.NamespacedName) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[key]
}

// Set stores the value for an object.
func (m *ObjectMap[V]) Set(key types.NamespacedName, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[types.NamespacedName]V{}
	}
	m.values[key] = value
}

// Each calls visit for every value. visit must not call the ObjectMap.
func (m *ObjectMap[V]) Each(visit func(types.NamespacedName, V)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, value := range m.values {
		visit(key, value)
	}
}

// Forget removes the value for an object.
func (m *ObjectMap[V]) Forget(key types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}
