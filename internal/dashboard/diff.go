package dashboard

import (
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

type diffView struct {
	// From is the revision that the diff starts from. It is 0 if none is kept that is earlier.
	From int32  `json:"from"`
	Diff string `json:"diff"`
	// Cut says that the diff is too long for a page, and ends early.
	Cut bool `json:"cut,omitempty"`
}

// revisionDiff compares the revision in the path with the one in the parameter from, or else with its base.
func (s *server) revisionDiff(r request) (*diffView, error) {
	so, err := r.syncedObject()
	if err != nil {
		return nil, err
	}
	revisions, err := s.Fleet.RevisionsOf(r.Context(), so)
	if err != nil {
		return nil, err
	}
	to, err := ops.FindRevision(revisions, r.PathValue("number"))
	if err != nil {
		return nil, err
	}
	from := ops.BaseOf(revisions, to)
	if number := r.query.Get("from"); number != "" {
		if from, err = ops.FindRevision(revisions, number); err != nil {
			return nil, err
		}
	}
	diff, err := ops.DiffRevisions(r.Context(), so, from, to)
	if err != nil {
		return nil, err
	}
	const maxDiff = 200_000
	v := &diffView{Diff: diff[:min(len(diff), maxDiff)], Cut: len(diff) > maxDiff}
	if from != nil {
		v.From = from.Spec.Number
	}
	return v, nil
}
