package manifest

// Scratch is memory for the objects that are filled in for one cluster, to be used again for the next. Without it, those objects are
// most of the garbage of a fleet-wide edit. A nil Scratch allocates each.
type Scratch struct {
	text                  [32 << 10]byte
	objects               [64]Object
	textUsed, objectsUsed int
}

// Reset frees the memory. Objects that were filled in before must not be used any more.
func (s *Scratch) Reset() {
	clear(s.objects[:s.objectsUsed])
	s.textUsed, s.objectsUsed = 0, 0
}

// Objects returns that many zero objects.
func (s *Scratch) Objects(count int) []Object {
	if s == nil || count > len(s.objects)-s.objectsUsed {
		return make([]Object, count)
	}
	s.objectsUsed += count
	return s.objects[s.objectsUsed-count : s.objectsUsed : s.objectsUsed]
}

// take returns an empty slice with that capacity.
func (s *Scratch) take(capacity int) []byte {
	if s == nil || capacity > len(s.text)-s.textUsed {
		return make([]byte, 0, capacity)
	}
	start := s.textUsed
	s.textUsed += capacity
	return s.text[start:start:s.textUsed]
}
