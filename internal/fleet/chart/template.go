package chart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Template is one run of `helm template`.
type Template struct {
	Chart *helm.Chart
	helm.Target
	Values Values
	// Args are passed to helm as they are.
	Args []string
}

// Rendered is the objects of a chart, as Flux can apply them without Helm.
type Rendered struct {
	Files []File
	// Notes say how the objects differ from what `helm template` prints. Warnings say what may not work as under Helm.
	Notes, Warnings []string

	// hooks counts those among the objects.
	hooks int
}

// File is one document that a template gave.
type File struct{ Template, Text string }

// Render runs helm twice, and refuses a chart that does not give the same objects both times.
func (t Template) Render(ctx context.Context) (*Rendered, error) {
	var runs [2][]document
	for i := range runs {
		if i > 0 { // A template that prints the time must not pass because both runs fell into one second.
			time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		}
		var err error
		if runs[i], err = t.documents(ctx, "--include-crds"); err != nil {
			return nil, NotRendered(t.Chart, err)
		}
	}
	if err := checkRepeatable(runs[0], runs[1]); err != nil {
		return nil, err
	}
	rendered := &Rendered{}
	if err := rendered.adapt(runs[0], t.Namespace); err != nil {
		return nil, err
	}
	rendered.checkPlaceholders(t.Values)
	faults := WithoutCluster(t.Chart)
	if rendered.hooks > 0 {
		faults = append(faults, "its hooks run in no order, and whatever their event")
	}
	if len(faults) > 0 {
		rendered.Warnings = append(rendered.Warnings, fmt.Sprintf("the chart %s needs Helm itself, because here %s: sync it with --render=false",
			t.Chart.Name, strings.Join(faults, ", and ")))
	}
	return rendered, nil
}

// NotRendered is the error for a chart that helm cannot render.
func NotRendered(chart *helm.Chart, cause error) error {
	return fmt.Errorf("the chart %s cannot be rendered, so nothing was sent: correct the chart or its values, as helm says: %w", chart.Name, cause)
}

// Try returns the error with which helm fails to render a release, or nil. The arguments are those of Predict.
func Try(ctx context.Context, release *render.Helm, objects []manifest.Object, args ...string) error {
	_, err := templateOf(release, objects, args).run(ctx)
	return err
}

// Predict returns the objects that Helm is likely to make of a release. Of its hooks, they have only the Secrets. objects are those of
// its Source, as they are written or as a cluster gets them. args are for `helm template`.
func Predict(ctx context.Context, release *render.Helm, objects []manifest.Object, args ...string) ([]manifest.Object, error) {
	documents, err := templateOf(release, objects, args).documents(ctx)
	documents = slices.DeleteFunc(documents, func(d document) bool { return d.hook() != "" && !idOf(&d.object).IsSecret() })
	predicted := &Rendered{}
	if err == nil {
		err = predicted.adapt(documents, release.Namespace)
	}
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, file := range predicted.Files {
		text.WriteString("---\n" + file.Text + "\n")
	}
	return manifest.Objects(text.String(), release.Namespace)
}

func templateOf(release *render.Helm, objects []manifest.Object, args []string) Template {
	t := Template{Chart: release.Chart, Target: release.Target, Args: args}
	for _, object := range objects[release.At:] {
		var secret corev1.Secret
		if release.HasValues(object.ID) && yaml.Unmarshal(object.Text(), &secret) == nil {
			for _, text := range secret.Data {
				t.Values.Files = append(t.Values.Files, ValuesFile{Text: text})
			}
		}
	}
	own, _, _ := unstructured.NestedFieldNoCopy(objects[release.At].Decode(), "spec", "values")
	values, _ := own.(manifest.Fields)
	text := manifest.Encode(values)
	t.Values.Files = append(t.Values.Files, ValuesFile{Text: text})
	if len(manifest.References(string(text))) > 0 {
		t.Args = append(slices.Clip(t.Args), "--skip-schema-validation") // A placeholder may stand for a number.
	}
	return t
}

func (t Template) documents(ctx context.Context, flags ...string) ([]document, error) {
	output, err := t.run(ctx, flags...)
	if err != nil {
		return nil, err
	}
	if len(output) > manifest.MaxUnpackedSize {
		return nil, fmt.Errorf("it gives more than %d MiB: switch parts of it off, and sync those separately", manifest.MaxUnpackedSize>>20)
	}
	return splitOutput(string(output))
}

func (t Template) run(ctx context.Context, flags ...string) ([]byte, error) {
	w, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	defer w.remove()
	values, err := t.Values.flags(w)
	if err != nil {
		return nil, err
	}
	archive, err := w.write("chart.tgz", t.Chart.Archive)
	if err != nil {
		return nil, err
	}
	output, err := run(ctx, slices.Concat([]string{"template", "--namespace=" + t.Namespace}, flags, values, t.Args, []string{"--", t.Release, archive})...)
	if err != nil {
		return nil, errors.New(helm.WithoutValues(err.Error()))
	}
	return output, nil
}
