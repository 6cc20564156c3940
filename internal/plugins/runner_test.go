package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/plugins"
)

type reconcileFunc func(context.Context, *fleetv1.Cluster) (ctrl.Result, error)

type fakePlugin struct {
	name string
	reconcileFunc
}

func (p fakePlugin) Component() string { return p.name }

func (p fakePlugin) Reconcile(ctx context.Context, _ client.Client, _ logr.Logger, cluster *fleetv1.Cluster) (ctrl.Result, error) {
	return p.reconcileFunc(ctx, cluster)
}

func returning(err error) reconcileFunc {
	return func(context.Context, *fleetv1.Cluster) (ctrl.Result, error) { return ctrl.Result{}, err }
}

func newRunner(all ...fakePlugin) (*plugins.Runner, error) {
	var registrations []plugins.Registration
	settings := map[string]configv1.Plugin{}
	for _, p := range all {
		registrations = append(registrations, plugins.Register(func(struct{}) fakePlugin { return p }, ""))
		settings[p.name] = configv1.Plugin{Enabled: true}
	}
	registry, err := plugins.Registry{}.With(registrations...)
	if err != nil {
		return nil, err
	}
	return plugins.NewRunner(registry, settings, func() time.Duration { return time.Minute })
}

func expectResults(t *testing.T, runner *plugins.Runner, cluster *fleetv1.Cluster, want ...string) {
	t.Helper()
	var got []string
	for _, r := range runner.Reconcile(t.Context(), func(string, []schema.GroupKind) client.Client { return nil }, cluster) {
		got = append(got, fmt.Sprintf("%s %s %v %v", r.Plugin, r.Outcome, r.RequeueAfter, r.Err))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestAFailureInOnePluginDoesNotAffectTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var conflicted atomic.Bool
		runner, err := newRunner(
			fakePlugin{"mutating", func(_ context.Context, c *fleetv1.Cluster) (ctrl.Result, error) {
				c.Spec.Values["ring"] = "broken"
				panic("oops")
			}},
			fakePlugin{"failing", returning(errors.New("no luck"))},
			fakePlugin{"own-deadline", returning(fmt.Errorf("asking: %w", context.DeadlineExceeded))},
			fakePlugin{"waiting", returning(plugin.Waiting("soon"))},
			fakePlugin{"slow", func(ctx context.Context, _ *fleetv1.Cluster) (ctrl.Result, error) {
				<-ctx.Done()
				return ctrl.Result{}, ctx.Err()
			}},
			fakePlugin{"conflicting", func(context.Context, *fleetv1.Cluster) (ctrl.Result, error) {
				if !conflicted.Swap(true) {
					return ctrl.Result{}, apierrors.NewConflict(schema.GroupResource{}, "x", errors.New("changed"))
				}
				return ctrl.Result{}, nil
			}},
			fakePlugin{"last", func(_ context.Context, c *fleetv1.Cluster) (ctrl.Result, error) {
				if ring := c.Spec.Values["ring"]; ring != "canary" {
					return ctrl.Result{}, errors.New(ring)
				}
				return ctrl.Result{RequeueAfter: time.Hour}, nil
			}},
		)
		if err != nil {
			t.Fatal(err)
		}
		expectResults(t, runner, &fleetv1.Cluster{Spec: fleetv1.ClusterSpec{Values: map[string]string{"ring": "canary"}}},
			"mutating panic 0s panicked, which is a bug in the plugin: oops",
			"failing error 0s no luck",
			"own-deadline error 0s asking: context deadline exceeded",
			"waiting waiting 0s soon",
			"slow timeout 0s did not finish within controllers.cluster.pluginTimeout (1m0s)",
			"conflicting success 0s <nil>",
			"last success 1h0m0s <nil>")
	})
}

func TestAStuckPluginIsNotCalledAgainUntilItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		release := make(chan struct{})
		runner, err := newRunner(fakePlugin{"stuck", func(context.Context, *fleetv1.Cluster) (ctrl.Result, error) {
			calls.Add(1)
			<-release
			return ctrl.Result{}, nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			expectResults(t, runner, &fleetv1.Cluster{}, "stuck timeout 0s did not finish within controllers.cluster.pluginTimeout (1m0s)")
		}
		close(release)
		synctest.Wait()
		expectResults(t, runner, &fleetv1.Cluster{}, "stuck success 0s <nil>")
		if calls.Load() != 2 {
			t.Fatalf("it was called %d times", calls.Load())
		}
	})
}

func TestAPluginGetsItsSettingsWithDefaultsFilledIn(t *testing.T) {
	type settings struct {
		Kept    string            `json:"kept" default:"default"`
		Changed string            `json:"changed" default:"default"`
		Tags    map[string]string `json:"tags" default:"{shipped: a}"`
	}
	registry := plugins.Registry{plugins.Register(func(s settings) fakePlugin {
		return fakePlugin{"echo", returning(fmt.Errorf("%s %s %v", s.Kept, s.Changed, s.Tags))}
	}, "")}
	loaded, err := registry.Loader().Load([]byte(header + "plugins: {echo: {enabled: true, config: {changed: mine, tags: {own: b}}}}"))
	if err != nil {
		t.Fatal(err)
	}
	runner, err := plugins.NewRunner(registry, loaded.Config.Plugins, func() time.Duration { return time.Hour })
	if err != nil {
		t.Fatal(err)
	}
	expectResults(t, runner, &fleetv1.Cluster{}, "echo error 0s default mine map[own:b]")
}

func TestAPluginsNameMustBeAUniqueDNSLabel(t *testing.T) {
	for _, all := range [][]fakePlugin{{{name: "Not Valid"}}, {{name: "twin"}, {name: "twin"}}} {
		if _, err := newRunner(all...); err == nil {
			t.Errorf("%q was accepted", all[0].name)
		}
	}
}
