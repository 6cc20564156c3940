package config_test

import (
	"errors"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
)

// Each header takes lines 1 and 2.
const (
	head    = "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\n"
	oldHead = "apiVersion: controller-runtime.sigs.k8s.io/v1alpha1\nkind: ControllerManagerConfig\n"
)

// backupSettings are a plugin's, with a field of every shape that one may use.
type backupSettings struct {
	naming   `json:",inline"`
	Verify   bool                  `json:"verify,omitempty" default:"true"`
	Every    metav1.Duration       `json:"every" default:"1h" minimum:"1m"`
	Quota    resource.Quantity     `json:"quota" default:"1Gi" maximum:"1Ti"`
	Port     intstr.IntOrString    `json:"port" default:"https"`
	Gateway  netip.Addr            `json:"gateway"`
	Keep     *uint16               `json:"keep" minimum:"1"`
	Modes    []string              `json:"modes" enum:"Full,Delta"`
	Targets  []target              `json:"targets" default:"[{host: vault}]"`
	Fallback *target               `json:"fallback"`
	ByRegion map[string]target     `json:"byRegion"`
	Skip     *metav1.LabelSelector `json:"skip"`
}

type naming struct {
	Prefix string `json:"prefix" default:"hub"`
}

type target struct {
	Host string `json:"host"`
	Port int32  `json:"port" default:"22" minimum:"1" maximum:"65535"`
	Note string `json:"note,omitempty"`
}

func (t *target) Validate(path *field.Path) field.ErrorList {
	if t.Host == "" {
		return field.ErrorList{field.Required(path.Child("host"), "name the machine")}
	}
	return nil
}

func loader() config.Loader {
	return config.Loader{Plugins: []config.Plugin{
		{Name: "backup", Summary: "Copies things.", Settings: reflect.TypeFor[backupSettings]()},
		{Name: "no-settings", Summary: "Needs nothing."},
	}}
}

func load(t testing.TB, text string) *config.Result {
	t.Helper()
	result, err := loader().Load([]byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return result
}

// refusal returns the lines of the error that a text gets.
func refusal(t *testing.T, text string) []string {
	t.Helper()
	_, err := loader().Load([]byte(text))
	if _, ok := errors.AsType[config.Problems](err); !ok {
		t.Fatalf("got %v, want problems", err)
	}
	return strings.Split(err.Error(), "\n")
}

// departures returns each setting that is not at its default, as path=value.
func departures(cfg *configv1.ControllerManagerConfiguration) []string {
	var lines []string
	for _, change := range config.Diff(loader().Default(), cfg) {
		lines = append(lines, change.Path+"="+change.New)
	}
	return lines
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// startWith checks that there is a line for each prefix, in order.
func startWith(t *testing.T, lines []string, prefixes ...string) {
	t.Helper()
	ok := len(lines) == len(prefixes)
	for i := 0; ok && i < len(lines); i++ {
		ok = strings.HasPrefix(lines[i], prefixes[i])
	}
	if !ok {
		t.Errorf("got:\n%s\nwant lines that start with:\n%s", strings.Join(lines, "\n"), strings.Join(prefixes, "\n"))
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func inConfigMap(key, text string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: tender-config}\ndata:\n  " + key + ": |\n    " +
		strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n    ") + "\n"
}
