package artifact

import (
	"runtime"
	"sync"
	"weak"

	"golang.org/x/sync/singleflight"

	"github.com/tenderfleet/tender/internal/delivery/render"
)

// weakCache has a value for as long as anyone else holds it. The zero weakCache is ready to use.
type weakCache[T any] struct {
	// values has a weak.Pointer[T] for each render.ContentKey.
	values   sync.Map
	building singleflight.Group
}

// get returns the value of a key. If there is none, the callers that ask at the same time share one call of build.
func (c *weakCache[T]) get(key render.ContentKey, build func() *T) *T {
	if pointer, ok := c.values.Load(key); ok {
		if value := pointer.(weak.Pointer[T]).Value(); value != nil {
			return value
		}
	}
	built, _, _ := c.building.Do(string(key[:]), func() (any, error) {
		value := build()
		pointer := weak.Make(value)
		c.values.Store(key, pointer)
		runtime.AddCleanup(value, func(key render.ContentKey) { c.values.CompareAndDelete(key, pointer) }, key)
		return value, nil
	})
	return built.(*T)
}
