package harness

import "path/filepath"

// Release is an earlier version of Tender. test/tools/get names its commit, and builds it on first use.
type Release string

// The releases that introduced a stored format.
const (
	// Baseline is the last release, which this checkout must stay compatible with.
	Baseline Release = "baseline"
	// FirstRelease has no revisions and no rollouts.
	FirstRelease Release = "first-release"
)

// Binary returns the path of the release's tender or tenderctl.
func (r Release) Binary(t T, name string) string {
	t.Helper()
	return Tool(t, string(r), name)
}

// Source returns the folder that holds the release's source.
func (r Release) Source(t T) string {
	t.Helper()
	return filepath.Join(r.Binary(t, "tender"), "..", "..", "src")
}

// TenderctlOf runs an earlier release's tenderctl as the administrator.
func (s *APIServer) TenderctlOf(t T, release Release, stdin string, args ...string) Output {
	t.Helper()
	return Run(t, s.env(t), stdin, release.Binary(t, "tenderctl"), args...)
}
