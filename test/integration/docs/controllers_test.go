package docs_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
	"github.com/tenderfleet/tender/test/harness"
)

// controllerPages returns the pages under docs/controllers by their subject's name.
func controllerPages(t *testing.T) map[string]page {
	byName := map[string]page{}
	for _, p := range pages(t) {
		if name := strings.TrimSuffix(path.Base(p.path), ".md"); path.Dir(p.path) == "docs/controllers" && name != "README" {
			byName[name] = p
		}
	}
	return byName
}

func TestEachControllerAndPluginHasAPageWithEverySection(t *testing.T) {
	names, documented := configv1.ControllerNames(), controllerPages(t)
	for _, plugin := range builtin.Loader().Plugins {
		names = append(names, plugin.Name)
	}
	for _, name := range names {
		if _, ok := documented[name]; !ok {
			t.Errorf("docs/controllers/%s.md is missing", name)
		}
	}
	for name, p := range documented {
		if !slices.Contains(names, name) {
			t.Errorf("%s: no controller or plugin has this name", p.path)
		}
		want := []string{"# " + name, "## Controller behavior", "## Watches and writes", "## Conditions and reasons", "## Settings", "## Permissions",
			"## Metrics"}
		got := slices.DeleteFunc(slices.Clone(p.prose), func(line string) bool { return !strings.HasPrefix(line, "# ") && !strings.HasPrefix(line, "## ") })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: headings (-want +got)\n%s", p.path, diff)
		}
	}
}

func TestThePagesHaveEveryConditionAndReasonAndNoOther(t *testing.T) {
	for _, kind := range []string{"Condition", "Reason"} {
		declared, documented := constantsEndingIn(t, kind), map[string]bool{}
		if kind == "Reason" {
			maps.Copy(declared, constantsOfType(t, "RolloutPhase")) // Each is a reason of RolledOut.
		}
		for _, p := range pages(t) {
			lines := p.prose
			if path.Dir(p.path) == "docs/controllers" {
				lines = p.section("Conditions and reasons")
			}
			for _, span := range column(lines, kind) {
				name, _, _ := strings.Cut(span, "=") // As in Ready=False.
				if _, ok := declared[name]; !ok && name != "True" && name != "False" && name != "Unknown" {
					t.Errorf("%s names the %s %s, which does not exist", p.path, strings.ToLower(kind), name)
				}
				documented[name] = documented[name] || path.Dir(p.path) == "docs/controllers"
			}
		}
		for name, file := range declared {
			if !documented[name] {
				t.Errorf("the %s %s, of %s, is in no controller's table", strings.ToLower(kind), name, file)
			}
		}
	}
}

func TestTheDeliveryPageHasEveryReasonOfAReleaseAndNoOther(t *testing.T) {
	declared := slices.Sorted(maps.Keys(constantsOfType(t, "ReleaseReason")))
	documented := column(controllerPages(t)["delivery"].section("Conditions and reasons"), "Value")
	slices.Sort(documented)
	if diff := cmp.Diff(declared, documented); diff != "" {
		t.Errorf("the reasons of a release (-source +page)\n%s", diff)
	}
}

var (
	metricName   = regexp.MustCompile(`\btender(_[a-z0-9]+)+\b`)
	seriesSuffix = regexp.MustCompile(`_(bucket|sum|count)$`)
)

func TestThePagesHaveEveryMetricAndNoOther(t *testing.T) {
	// The source is read, not a manager scraped: a metric with labels shows only once it has a value.
	declared := map[string]string{}
	inspectSource(t, func(file string, node ast.Node) {
		if text := stringIn(node); text != "" && metricName.FindString(text) == text {
			declared[text] = file
		}
	})
	if len(declared) == 0 {
		t.Fatal("the source has no metric")
	}
	var documented []string
	for _, p := range controllerPages(t) {
		documented = append(documented, metricName.FindAllString(strings.Join(p.section("Metrics"), "\n"), -1)...)
	}
	for name, file := range declared {
		if !slices.Contains(documented, name) {
			t.Errorf("the metric %s, of %s, is on no controller's page", name, file)
		}
	}
	for _, p := range append(pages(t), readPage(t, "config/samples/monitoring/alerts.rules.yaml")) {
		text := strings.Join(p.prose, "\n")
		for _, b := range p.blocks {
			text += b.text
		}
		for _, name := range metricName.FindAllString(text, -1) {
			if declared[name] == "" && declared[seriesSuffix.ReplaceAllString(name, "")] == "" {
				t.Errorf("%s names the metric %s, which does not exist", p.path, name)
			}
		}
	}
}

// constantsEndingIn returns the values of the exported string constants with such a name, and the file of each.
func constantsEndingIn(t *testing.T, suffix string) map[string]string {
	values := map[string]string{}
	inspectSource(t, func(file string, node ast.Node) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			for i, value := range spec.Values {
				if name := spec.Names[i]; name.IsExported() && strings.HasSuffix(name.Name, suffix) && stringIn(value) != "" {
					values[stringIn(value)] = file
				}
			}
		}
	})
	if len(values) == 0 {
		t.Fatalf("the source has no constant named ...%s", suffix)
	}
	return values
}

// constantsOfType returns the values of the string constants of a type, and the file of each.
func constantsOfType(t *testing.T, name string) map[string]string {
	values := map[string]string{}
	inspectSource(t, func(file string, node ast.Node) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 && fmt.Sprint(spec.Type) == name {
			values[stringIn(spec.Values[0])] = file
		}
	})
	if len(values) == 0 {
		t.Fatalf("the source has no constant of the type %s", name)
	}
	return values
}

// inspectSource visits every node of the product's Go files.
func inspectSource(t *testing.T, visit func(file string, node ast.Node)) {
	files, err := parseSource()
	harness.Must(t, err)
	for _, file := range slices.Sorted(maps.Keys(files)) {
		for node := range ast.Preorder(files[file]) {
			visit(file, node)
		}
	}
}

var parseSource = sync.OnceValues(func() (files map[string]*ast.File, err error) {
	files = map[string]*ast.File{}
	for _, dir := range []string{"apis", "internal"} {
		err = errors.Join(err, filepath.WalkDir(filepath.Join(harness.Root(), dir), func(file string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
				files[strings.TrimPrefix(file, harness.Root()+"/")], err = parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
			}
			return err
		}))
	}
	return files, err
})

func stringIn(node ast.Node) string {
	if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		text, _ := strconv.Unquote(literal.Value)
		return text
	}
	return ""
}
