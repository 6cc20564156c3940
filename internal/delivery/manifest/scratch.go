package manifest

// Scratch is memory for the objects that are filled in for one cluster, to be used again for the next. Without it, those objects are
// most of the garbage of a fleet-wide edit. A nil Scratch allocates each.
type Scratch struct {
	memory [32 << 10]byte
	used   int
}

// Reset frees the memory. Objects that were filled in before must not be used any more.
func (s *Scratch) Reset() { s.used = 0 }

// take returns an empty slice with that capacity.
func (s *Scratch) take(capacity int) []byte {
	if s == nil || capacity > len(s.memory)-s.used {
		return make([]byte, 0, capacity)
	}
	start := s.used
	s.used += capacity
	return s.memory[start:start:s.used]
}
