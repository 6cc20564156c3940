// Package intern lets the records of thousands of clusters share what they have in common.
package intern

import (
	"hash/maphash"
	"sync/atomic"
)

// Table remembers recent values, so that equal ones can share a pointer. It is safe for concurrent use, and the zero Table is ready.
//
// Unlike the package unique, it does not promise that they do: a value replaces whichever had its slot. In return, a value that only one
// cluster has costs the garbage collector nothing extra, and the shared value can be read without copying it.
type Table[T comparable] struct {
	slots [2048]atomic.Pointer[T]
}

var seed = maphash.MakeSeed()

// Pointer returns a pointer to a value that equals the given one. The caller must not change it.
func (t *Table[T]) Pointer(value T) *T {
	slot := &t.slots[maphash.Comparable(seed, value)%uint64(len(t.slots))]
	if known := slot.Load(); known != nil && *known == value {
		return known
	}
	shared := new(value)
	slot.Store(shared)
	return shared
}
