package harness

import "path/filepath"

// BaselineBinary returns the path of tender or tenderctl, built from the baseline: the release that this
// checkout must stay compatible with. test/tools/get names its commit, and builds it on first use.
func BaselineBinary(t T, name string) string {
	t.Helper()
	return Tool(t, "baseline", name)
}

// BaselineSource returns the folder that holds the baseline's source.
func BaselineSource(t T) string {
	t.Helper()
	return filepath.Join(BaselineBinary(t, "tender"), "..", "..", "src")
}

// BaselineTenderctl runs the baseline's tenderctl as the administrator.
func (s *APIServer) BaselineTenderctl(t T, stdin string, args ...string) Output {
	t.Helper()
	return Run(t, s.env(t), stdin, BaselineBinary(t, "tenderctl"), args...)
}
