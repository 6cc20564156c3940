package history

import (
	"slices"
	"time"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// maxClockSkew is how far the clock of the replica that admitted an edit may be ahead of the leader's.
const maxClockSkew = 10 * time.Second

// Current is what the leader has done with the newest valid configuration file.
type Current struct {
	// Text is that file. It is nil if the leader runs on the last good configuration because no file could be used.
	Text []byte
	// Rejected is the digest of the file that could not be used, if Text is nil.
	Rejected string
	// OnProbation is true until the file's probation ends.
	OnProbation bool
	// Undone says why probation undid the file, if it did.
	Undone string
}

// Recorder adds revisions to a History.
type Recorder struct {
	Loader  config.Loader
	Release string
	Now     time.Time
	// Admissions are the edits that the replicas' webhooks have admitted lately.
	Admissions []configstatus.Admission
	// FieldManager returns the program that wrote the text with that digest, or an empty string. It is called only for a new revision.
	FieldManager func(file string) string
}

// Record brings a History up to date. It changes nothing if the newest revision already describes the current file, so a restart adds none.
func (r Recorder) Record(h History, current Current) {
	revisions, _ := h.Revisions()
	undone := current.Undone
	if current.Text == nil {
		undone = "a later file was rejected before its probation ended"
	} else if !isNewest(revisions, current) {
		h.Put(r.newRevision(revisions, current))
		revisions, _ = h.Revisions()
	}

	for i, revision := range revisions {
		isCurrent := current.Text != nil && i == len(revisions)-1
		updated := revision
		// Edits that follow each other during one probation are judged together, so they pass or are undone together.
		if revision.Undone == "" && (revision.OnProbation || isCurrent) {
			updated.OnProbation, updated.Undone = current.OnProbation, undone
		}
		// A restart field is recorded when it is edited, and only the next start can show that it does not work.
		if i > 0 && i == len(revisions)-1 && updated.Undone == "" && current.Rejected != "" && revision.File == current.Rejected {
			updated.Undone = "the manager could not start with it"
		}
		// The report of the replica that admitted an edit can reach the leader later than the edit does.
		if revision.Author == "" {
			updated.Author = r.authorOf(revision, revisions[:i])
		}
		if updated.OnProbation != revision.OnProbation || updated.Undone != revision.Undone || updated.Author != revision.Author {
			h.Put(updated)
		}
	}
}

// isNewest reports whether the last revision is the current file. A file that comes into force after it was undone is a new revision.
func isNewest(revisions []Revision, current Current) bool {
	if len(revisions) == 0 {
		return false
	}
	last := revisions[len(revisions)-1]
	return last.File == configstatus.Digest(current.Text) && (last.Undone == "" || current.Undone != "")
}

func (r Recorder) newRevision(earlier []Revision, current Current) Revision {
	revision := Revision{Time: r.Now.UTC(), Release: r.Release, File: configstatus.Digest(current.Text)}
	revision.FieldManager = r.FieldManager(revision.File)
	revision.Text, _ = yamltext.Normalize(current.Text) // The manager has loaded it, so it is text.
	if same, found := lastWithFile(earlier, revision.File); found {
		revision.Restores = same.Number
	}
	loaded, err := r.Loader.Load(current.Text)
	if err != nil {
		return revision
	}
	revision.Hash = config.Hash(loaded.Config)
	// The earlier text does not load if there is none, or if a later release wrote it.
	previous, _ := LastInForce(earlier)
	if before, err := r.Loader.Load([]byte(previous.Text)); err == nil {
		revision.Changes = config.Diff(before.Config, loaded.Config)
	}
	return revision
}

// authorOf returns the user whose edit brought about a revision, or an empty string if no webhook saw it.
func (r Recorder) authorOf(revision Revision, earlier []Revision) string {
	// An admission from before the last revision with this text belongs to that revision.
	same, _ := lastWithFile(earlier, revision.File)
	latest := configstatus.Admission{Time: same.Time}
	for _, admission := range r.Admissions {
		if admission.File == revision.File && admission.Time.After(latest.Time) && admission.Time.Before(revision.Time.Add(maxClockSkew)) {
			latest = admission
		}
	}
	return latest.User
}

func lastWithFile(revisions []Revision, file string) (Revision, bool) {
	for _, revision := range slices.Backward(revisions) {
		if revision.File == file {
			return revision, true
		}
	}
	return Revision{}, false
}
