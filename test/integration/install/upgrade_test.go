package install_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// These plugin settings stand in for the configuration's own fields, so that one process can hold two releases. The tests in test/e2e/kubelet
// build two real releases.
type (
	firstSettings struct {
		Size  int32 `json:"size" default:"1"`
		Depth int32 `json:"depth" default:"1"`
	}
	secondSettings struct {
		Size   int32  `json:"size" default:"2"`
		Depth  int32  `json:"depth" default:"2"`
		Colour string `json:"colour" default:"green"`
	}
)

// withoutSchemas returns the shipped objects with CRDs that accept anything. The real schemas take most of the time of an install,
// and the tests that run tenderctl have them.
func withoutSchemas(namespace string) ([]*unstructured.Unstructured, error) {
	objects, err := manifests.Objects(namespace)
	for _, obj := range objects {
		versions, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "versions")
		list, _ := versions.([]any)
		for _, version := range list {
			anything := map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
			version.(map[string]any)["schema"] = map[string]any{"openAPIV3Schema": anything}
		}
	}
	return objects, err
}

// distributionOf returns a Distribution that also ships a ConfigMap of its own.
func distributionOf[Settings any](version, extra string) install.Distribution {
	return install.Distribution{
		Version: version, Image: "registry.example.com/tender:" + version,
		Loader: config.Loader{Plugins: []config.Plugin{{Name: "demo", Summary: "A demo.", Settings: reflect.TypeFor[Settings]()}}},
		Objects: func(namespace string) ([]*unstructured.Unstructured, error) {
			objects, err := withoutSchemas(namespace)
			configMap := &unstructured.Unstructured{}
			configMap.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
			configMap.SetNamespace(namespace)
			configMap.SetName(extra)
			return append(objects, configMap), err
		},
	}
}

func first() install.Distribution  { return distributionOf[firstSettings]("v1.0.0", "only-first") }
func second() install.Distribution { return distributionOf[secondSettings]("v1.1.0", "only-second") }

const userConfig = header + `logging:
  verbosity: 3 # Until the audit is over.
plugins:
  demo:
    config: {depth: 7}
`

func initWith(installer *install.Installer, options install.Options) error {
	plan, err := installer.PlanInit(context.Background(), options)
	if err != nil {
		return err
	}
	return installer.Apply(context.Background(), plan, false)
}

func upgradeWith(installer *install.Installer, options install.Options) error {
	plan, err := installer.PlanUpgrade(context.Background(), options)
	if err != nil {
		return err
	}
	return installer.Apply(context.Background(), plan, false)
}

// wantInstalled checks that the hub has all of one Distribution and nothing of the other, with the user's choices.
func (s *site) wantInstalled(distribution install.Distribution, extra, gone string, parts ...string) {
	s.t.Helper()
	if _, err := distribution.Loader.Load([]byte(s.configText())); err != nil {
		s.t.Errorf("%s cannot run on its configuration: %v", distribution.Version, err)
	}
	wantParts(s.t, s.configText(), append(parts, "verbosity: 3 # Until the audit is over.", "depth: 7")...)
	record := get[corev1.ConfigMap](s, manifests.ReleaseConfigMap).Data
	if record[manifests.VersionKey] != distribution.Version || s.container().Image != distribution.Image {
		s.t.Errorf("want %s, got the record of %s and the image %s", distribution.Version, record[manifests.VersionKey], s.container().Image)
	}
	if !s.has(&corev1.ConfigMap{}, s.namespace, extra) || s.has(&corev1.ConfigMap{}, s.namespace, gone) ||
		strings.Contains(record[manifests.InventoryKey], gone) {
		s.t.Errorf("want %s and not %s, with this on record:\n%s", extra, gone, record[manifests.InventoryKey])
	}
	if got := get[corev1.Service](s, manifests.DeliveryService).Spec.Type; got != corev1.ServiceTypeLoadBalancer {
		s.t.Errorf("the Service's type is %s", got)
	}
}

func TestUpgradeAndBack(t *testing.T) {
	s := newSite(t)
	harness.Must(t, initWith(s.installer(first()), install.Options{Config: []byte(userConfig), ServiceType: corev1.ServiceTypeLoadBalancer}))
	s.wantInstalled(first(), "only-first", "only-second", "size: 1")
	original := s.configText()

	s.wantNoWrites(func() {
		if err := initWith(s.installer(second()), install.Options{}); err == nil || !strings.Contains(err.Error(), "tenderctl upgrade plan") {
			t.Errorf("init of another release: %v", err)
		}
		plan, err := s.installer(second()).PlanUpgrade(t.Context(), install.Options{})
		harness.Must(t, err)
		var changes []string
		for _, change := range plan.Changes {
			if change.Action != install.Unchanged {
				changes = append(changes, strings.TrimSpace(string(change.Action)+" "+change.Object.Name+" "+change.Detail))
			}
			for _, field := range change.Fields {
				changes = append(changes, field.Path+" "+field.Old+" "+field.New)
			}
		}
		want := []string{
			"create only-second", "update tender", `metadata.annotations["tenderfleet.io/for-release"] "v1.0.0" "v1.1.0"`,
			`spec.template.spec.containers[manager].image "registry.example.com/tender:v1.0.0" "registry.example.com/tender:v1.1.0"`, "remove only-first",
		}
		if !slices.Equal(changes, want) {
			t.Errorf("the plan is %q", changes)
		}
		wantParts(t, strings.Join(plan.Warnings, "\n"), "size", "follows the new default")
	})

	harness.Must(t, upgradeWith(s.installer(second()), install.Options{}))
	s.wantInstalled(second(), "only-second", "only-first", "size: 2", "colour: green")
	s.wantNoWrites(func() { harness.Must(t, upgradeWith(s.installer(second()), install.Options{})) })

	upgraded := s.configText()
	harness.Must(t, upgradeWith(s.installer(first()), install.Options{}))
	s.wantInstalled(first(), "only-first", "only-second")
	if data := get[corev1.ConfigMap](s, manifests.ConfigMap).Data; data[manifests.ConfigKey] != original || data[install.PreviousKey] != upgraded {
		t.Errorf("want the original text back and the upgraded one kept, got:\n%s", data)
	}

	// An edit since the upgrade outlasts the way back, or stops it.
	harness.Must(t, upgradeWith(s.installer(second()), install.Options{}))
	s.setConfig(strings.Replace(upgraded, "colour: green", "colour: red", 1))
	s.wantNoWrites(func() {
		wantParts(t, fmt.Sprint(upgradeWith(s.installer(first()), install.Options{})), "colour", "--config")
	})
	s.setConfig(strings.Replace(upgraded, "syncPeriod: 10h", "syncPeriod: 7h", 1))
	harness.Must(t, upgradeWith(s.installer(first()), install.Options{}))
	s.wantInstalled(first(), "only-first", "only-second", "size: 1", "syncPeriod: 7h")
}

func TestDowngradeWithNoEarlierText(t *testing.T) {
	s := newSite(t)
	red := strings.Replace(userConfig, "depth: 7", "depth: 7, colour: red", 1)
	harness.Must(t, initWith(s.installer(second()), install.Options{Config: []byte(red), ServiceType: corev1.ServiceTypeLoadBalancer}))
	s.wantNoWrites(func() {
		if err := upgradeWith(s.installer(first()), install.Options{}); err == nil {
			t.Error("a value that the earlier release lacks was dropped")
		} else {
			wantParts(t, err.Error(), "colour", "--config")
		}
	})
	s.setConfig(strings.Replace(s.configText(), "colour: red", "colour: green", 1))
	harness.Must(t, upgradeWith(s.installer(first()), install.Options{}))
	s.wantInstalled(first(), "only-first", "only-second", "size: 1")
}

func TestAnEditSinceThePlanIsNotLost(t *testing.T) {
	s := newSite(t)
	harness.Must(t, initWith(s.installer(first()), install.Options{}))
	installer := s.installer(second())
	plan, err := installer.PlanUpgrade(t.Context(), install.Options{})
	harness.Must(t, err)
	s.setConfig(userConfig)
	if err := installer.Apply(t.Context(), plan, false); err == nil || s.configText() != userConfig {
		t.Errorf("got %v, and the text:\n%s", err, s.configText())
	}
}

var errInterrupted = errors.New("interrupted")

// interrupted is a client that makes one change, and fails every write after that.
type interrupted struct {
	client.Client
	changed bool
}

// write runs a write, and counts it unless it left the object as it was.
func (c *interrupted) write(ctx context.Context, obj client.Object, do func() error) error {
	if c.changed {
		return errInterrupted
	}
	version := func() string {
		live := obj.DeepCopyObject().(client.Object)
		if c.Get(ctx, client.ObjectKeyFromObject(obj), live) != nil {
			return ""
		}
		return live.GetResourceVersion()
	}
	before := version()
	err := do()
	c.changed = version() != before
	return err
}

func (c *interrupted) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return c.write(ctx, obj, func() error { return c.Client.Create(ctx, obj, opts...) })
}

func (c *interrupted) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.write(ctx, obj, func() error { return c.Client.Update(ctx, obj, opts...) })
}

func (c *interrupted) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.write(ctx, obj, func() error { return c.Client.Delete(ctx, obj, opts...) })
}

func (c *interrupted) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	if slices.Contains(opts, client.PatchOption(client.DryRunAll)) {
		return c.Client.Patch(ctx, obj, patch, opts...)
	}
	return c.write(ctx, obj, func() error { return c.Client.Patch(ctx, obj, patch, opts...) })
}

func (c *interrupted) Apply(ctx context.Context, obj runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return err
	}
	return c.write(ctx, &unstructured.Unstructured{Object: content}, func() error { return c.Client.Apply(ctx, obj, opts...) })
}

func TestInterruptedAfterEveryWrite(t *testing.T) {
	s := newSite(t)
	persist := func(distribution install.Distribution, run func(*install.Installer, install.Options) error, options install.Options) {
		t.Helper()
		installer := s.installer(distribution)
		for runs, whole := 1, installer.Client; runs < 50; runs++ {
			installer.Client = &interrupted{Client: whole}
			if err := run(installer, options); !errors.Is(err, errInterrupted) {
				if harness.Must(t, err); runs < 4 {
					t.Errorf("it took only %d runs", runs)
				}
				return
			}
		}
		t.Fatal("it never completes")
	}
	persist(first(), initWith, install.Options{Config: []byte(userConfig), ServiceType: corev1.ServiceTypeLoadBalancer})
	s.wantInstalled(first(), "only-first", "only-second", "size: 1")
	original := s.configText()

	persist(second(), upgradeWith, install.Options{})
	s.wantInstalled(second(), "only-second", "only-first", "size: 2", "colour: green")
	persist(first(), upgradeWith, install.Options{})
	s.wantInstalled(first(), "only-first", "only-second")
	if s.configText() != original {
		t.Errorf("the text is now:\n%s", s.configText())
	}

	// The user abandons an upgrade that was interrupted after it wrote the configuration.
	installer := s.installer(second())
	installer.Client = &interrupted{Client: installer.Client}
	if err := upgradeWith(installer, install.Options{}); !errors.Is(err, errInterrupted) || s.configText() == original {
		t.Fatalf("the upgrade did not stop after the configuration: %v", err)
	}
	harness.Must(t, upgradeWith(s.installer(first()), install.Options{}))
	if s.configText() != original {
		t.Errorf("the text is now:\n%s", s.configText())
	}
}
