package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
	"github.com/tenderfleet/tender/test/harness"
)

func TestEveryFieldHasACommentAndAClass(t *testing.T) {
	for _, f := range builtin.Loader().Fields() {
		if f.Comment == "" {
			t.Errorf("%s has no comment: write one above its Go field, and run make generate", f.Path)
		}
		if !slices.Contains([]configv1.Class{configv1.Live, configv1.Rebuild, configv1.Restart}, f.Class) {
			t.Errorf("%s has the class %q: tag it, or its section, as live, rebuild or restart", f.Path, f.Class)
		}
	}
}

func TestTheReleaseShipsTheDefaults(t *testing.T) {
	loader := builtin.Loader()
	release, err := os.ReadFile(filepath.Join(harness.Root(), "manifests", "components.yaml"))
	harness.Must(t, err)
	shipped, err := config.Unwrap(release)
	harness.Must(t, err)
	if diff := cmp.Diff(string(loader.DefaultFile()), string(shipped)); diff != "" {
		t.Errorf("run make generate (-want +got)\n%s", diff)
	}
	result, err := loader.Load(release)
	harness.Must(t, err)
	if changes := config.Diff(loader.Default(), result.Config); len(changes) > 0 || len(result.Warnings) > 0 {
		t.Errorf("it loads with the changes %v and the warnings %v", changes, result.Warnings)
	}
}

var dottedPath = regexp.MustCompile(`^[a-z][A-Za-z]*(\.[a-z][-A-Za-z]*)+$`)

func TestTheSettingsThatPagesNameExist(t *testing.T) {
	named := map[string][]string{"docs/reference/flags.md": column(readPage(t, "docs/reference/flags.md").prose, "Field")}
	for _, p := range controllerPages(t) {
		named[p.path] = codeSpans(p.section("Settings")...)
	}
	fields := builtin.Loader().Fields()
	// A page may give a path from its own section on, as in config.projectID.
	exists := func(path string) bool {
		return slices.ContainsFunc(fields, func(f config.Field) bool { return strings.HasSuffix("."+f.Path, "."+path) })
	}
	for file, spans := range named {
		for _, span := range spans {
			section, _, _ := strings.Cut(span, ".")
			if dottedPath.MatchString(span) && exists(section) && !exists(span) && span != "tls.crt" && span != "tls.key" {
				t.Errorf("%s names the setting %s, which does not exist", file, span)
			}
		}
	}
}
