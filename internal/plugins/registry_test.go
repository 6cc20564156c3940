package plugins_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
)

const header = "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\n"

func named(name string) plugins.Registration {
	return plugins.Register(func(struct{}) fakePlugin { return fakePlugin{name: name} }, "")
}

func withSettings[Settings any]() plugins.Registration {
	return plugins.Register(func(Settings) fakePlugin { return fakePlugin{name: "extra"} }, "A summary\nof two lines.")
}

type recursiveSettings struct{ Children []recursiveSettings }

type requiredSettings struct{ Host string }

func (requiredSettings) Validate(path *field.Path) field.ErrorList {
	return field.ErrorList{field.Required(path.Child("host"), "")}
}

// fragileSettings make their plugin panic once Mode is set.
type fragileSettings struct {
	Mode string `json:"mode"`
}

func (s fragileSettings) Validate(*field.Path) field.ErrorList {
	if s.Mode == "validate" {
		panic("oops")
	}
	return nil
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestTheBuiltInPluginsAreValidRegistrations(t *testing.T) {
	if _, err := (plugins.Registry{}).With(builtin.Registry()...); err != nil {
		t.Fatal(err)
	}
}

func TestABadRegistrationIsRefusedWithItsCause(t *testing.T) {
	type badDefault struct {
		Port int `default:"http"`
	}
	type badBound struct {
		Ports []int `minimum:"one"`
	}
	type boundOnString struct {
		Name *string `maximum:"5"`
	}
	type enumOnNumber struct {
		Port int `enum:"80,443"`
	}
	type dottedKey struct {
		Name string `json:"a.b"`
	}
	for want, registration := range map[string]plugins.Registration{
		`"Not Valid": the name must be`:                named("Not Valid"),
		`"cluster-info": another plugin has that name`: named("cluster-info"),
		`"kubeconfig": a built-in controller`:          named("kubeconfig"),
		"its constructor or its Component method":      plugins.Register[struct{}, fakePlugin](nil, ""),
		"the type string: the constructor must take":   withSettings[string](),
		"a struct by value":                            withSettings[*struct{}](),
		"contains itself":                              withSettings[recursiveSettings](),
		"chan int cannot be written in YAML":           withSettings[struct{ Events chan int }](),
		"use metav1.Duration":                          withSettings[struct{ Every time.Duration }](),
		"cannot be inline":                             withSettings[struct{ *metav1.ListMeta }](),
		"badDefault.Port":                              withSettings[struct{ Optional *badDefault }](),
		`the bound "one"`:                              withSettings[badBound](),
		"can have a maximum":                           withSettings[boundOnString](),
		"only a string can have an enum":               withSettings[enumOnNumber](),
		"have no dot":                                  withSettings[dottedKey](),
		"its default settings are not valid":           withSettings[requiredSettings](),
	} {
		_, err := builtin.Registry().With(registration)
		wantError(t, err, want)
	}
}

func TestSettingsThatMakeAPluginPanicAreRefused(t *testing.T) {
	registry := plugins.Registry{plugins.Register(func(s fragileSettings) fakePlugin {
		if s.Mode == "construct" {
			panic("oops")
		}
		return fakePlugin{name: "fragile"}
	}, "")}
	_, err := registry.Loader().Load([]byte(header + "plugins: {fragile: {config: {mode: validate}}}"))
	wantError(t, err, "line 3: plugins.fragile.config")
	wantError(t, err, "panicked: oops")

	loaded, err := registry.Loader().Load([]byte(header + "plugins: {fragile: {config: {mode: construct}}}"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = plugins.NewRunner(registry, loaded.Config.Plugins, nil)
	wantError(t, err, "setting up the plugin fragile: its constructor or its Watches method panicked: oops")
}

func TestALoaderNeverDropsAPluginThatItDoesNotKnow(t *testing.T) {
	extended, err := builtin.Registry().With(withSettings[fragileSettings]())
	if err != nil {
		t.Fatal(err)
	}
	text, stock := extended.Loader().DefaultFile(), builtin.Loader()
	const advice = "use the tenderctl and the manager's image that were built with it"

	// An upgrade drops an unknown field that is at its old default, but not a plugin.
	_, _, err = stock.Merge(text, text)
	wantError(t, err, advice)
	_, err = stock.Set(text, "logging.verbosity=2")
	wantError(t, err, advice)
	_, err = stock.Set(stock.DefaultFile(), "plugins.extra.enabled=true")
	wantError(t, err, advice)
	if _, err := stock.Set(text, "plugins.extra=null"); err != nil {
		t.Errorf("the advice for removing the plugin does not work: %v", err)
	}
}

func TestALogLevelNeedsAPluginOfThatName(t *testing.T) {
	_, err := builtin.Loader().Load([]byte(header + "logging:\n  plugins: {cluster-info: 2, cluster-inf: 2}\n"))
	wantError(t, err, "line 4: logging.plugins")
	wantError(t, err, `"cluster-inf"`)
}

func TestTheStatusListsThePluginsThatRunOrUsedTo(t *testing.T) {
	elsewhere := metav1.LabelSelector{MatchLabels: map[string]string{"ring": "lab"}}
	runner, err := plugins.NewRunner(
		plugins.Registry{named("running"), named("switched-off"), named("moved"), named("restored"), named("never-on"), named("never-selected")},
		map[string]configv1.Plugin{
			"running":        {Enabled: true},
			"moved":          {Enabled: true, ClusterSelector: elsewhere},
			"never-selected": {Enabled: true, ClusterSelector: elsewhere},
		}, nil)
	if err != nil {
		t.Fatal(err)
	}
	cluster := &fleetv1.Cluster{}
	cluster.Finalizers = []string{fleetv1.InfrastructureFinalizer, fleetv1.PluginFinalizer("restored"), fleetv1.PluginFinalizer("moved")}
	for _, name := range []string{"switched-off", "moved", "removed"} {
		cluster.Status.Plugins = append(cluster.Status.Plugins, fleetv1.PluginStatus{Name: name, State: fleetv1.PluginActive})
	}
	if diff := cmp.Diff([]fleetv1.PluginStatus{
		{Name: "moved", State: fleetv1.PluginNotSelected},
		{Name: "removed", State: fleetv1.PluginNotInstalled},
		{Name: "restored", State: fleetv1.PluginDisabled},
		{Name: "running", State: fleetv1.PluginActive},
		{Name: "switched-off", State: fleetv1.PluginDisabled},
	}, runner.Statuses(cluster)); diff != "" {
		t.Fatal(diff)
	}
}
