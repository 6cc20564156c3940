package plan

// ObjectSet identifies which objects a release has, whatever their content and order.
// Flux prunes only when this changes. It is zero for a release with no objects.
type ObjectSet uint64

// ObjectSet returns the identity of the release's set of objects.
func (r *Release) ObjectSet() ObjectSet {
	var set ObjectSet
	for i := range r.Objects {
		set += ObjectSet(r.Objects[i].IDHash)
	}
	return set
}
