package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/chart"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/cli/input"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// chartFlagNames are the flags that need --chart.
var chartFlagNames = []string{"version", "repo", "plain-http", "values", "set", "set-string", "kube-version", "api-versions", "helm-arg"}

func addChartFlags(cmd *cobra.Command, r *chart.Request) {
	flags := cmd.Flags()
	flags.StringVar(&r.Ref, "chart", "", "A Helm chart to render with your own helm: a folder, an archive, REPOSITORY/NAME, a URL or an oci:// reference")
	flags.StringVar(&r.Version, "version", "", "The chart's version, or a range of versions; by default the newest")
	flags.StringVar(&r.Repo, "repo", "", "The URL of the repository that has the chart, which --chart then gives by name")
	flags.BoolVar(&r.PlainHTTP, "plain-http", false, "Download the chart without TLS")
	flags.StringArrayVar(&r.Values, "values", nil, "A file with values for the chart, or - for standard input")
	flags.StringArrayVar(&r.Set, "set", nil, "A value for the chart, as KEY=VALUE")
	flags.StringArrayVar(&r.SetString, "set-string", nil, "Like --set, for a value that must stay a string")
	flags.StringVar(&r.KubeVersion, "kube-version", "", "The clusters' version of Kubernetes, for the chart; by default the one that helm was built for")
	flags.StringSliceVar(&r.APIVersions, "api-versions", nil, "APIs that the clusters have, for the chart, such as monitoring.coreos.com/v1")
	flags.StringArrayVar(&r.ExtraArgs, "helm-arg", nil, "Another argument for helm template, such as --helm-arg=--skip-schema-validation")
}

// setContent gives a SyncedObject the objects that the flags name, if they name any. files are those of -f and -k.
func (a *app) setContent(ctx context.Context, obj *fleetv1.SyncedObject, files *input.Files, o syncOptions) error {
	_, before, _ := manifest.TextOf(&obj.Spec)
	createNamespaces := o.createNamespace || strings.Contains(before, createdNamespacesComment) && !o.spec.given("create-namespace")
	switch {
	case o.files.Given() || o.chart.Ref != "":
		delete(obj.Annotations, fleetv1.ChartAnnotation)
		if err := a.addChart(ctx, obj, files, o.chart); err != nil {
			return err
		}
		if err := manifest.SetText(&obj.Spec, files.Joined()); err != nil {
			return err
		}
	case strings.Contains(before, createdNamespacesComment):
		// Another flag may change which namespaces are needed.
		if err := setTextBesideObjects(&obj.Spec, withoutCreatedNamespaces(before)); err != nil {
			return err
		}
	}
	if !createNamespaces {
		return nil
	}
	return files.Locate(addNamespaces(&obj.Spec))
}

// addChart renders the chart, if there is one, and adds its objects to the files.
func (a *app) addChart(ctx context.Context, obj *fleetv1.SyncedObject, files *input.Files, request chart.Request) (err error) {
	if request.Ref == "" {
		return nil
	}
	request.Release, request.Namespace = obj.ReleaseName(), cmp.Or(obj.Spec.TargetNamespace, manifest.DefaultNamespace)
	request.Contents = map[string][]byte{}
	for _, name := range request.Values {
		if err := a.readValues(name, &request); err != nil {
			return err
		}
	}
	rendered, err := chart.Render(ctx, request)
	if err != nil {
		return err
	}
	for _, note := range rendered.Notes {
		fmt.Fprintln(a.ErrOut, "note:", display.OneLine(note))
	}
	if len(rendered.Files) == 0 {
		return errors.New("the chart gives no objects with these values: to remove everything, use `tenderctl unsync`")
	}
	for _, file := range rendered.Files {
		if err := files.Add(file.Template+" as rendered", []byte(file.Text)); err != nil {
			return err
		}
	}
	files.Warnings = rendered.Warnings
	metav1.SetMetaDataAnnotation(&obj.ObjectMeta, fleetv1.ChartAnnotation, rendered.Name+" "+rendered.Version)
	return nil
}

// readValues reads a file of values for helm, which would do so with no limit, and quote a value that it cannot parse.
func (a *app) readValues(name string, request *chart.Request) error {
	if _, read := request.Contents[name]; read || strings.Contains(name, "://") {
		return nil
	}
	data, err := a.Read(name)
	if err != nil {
		return err
	}
	if _, err := yaml.YAMLToJSON(data); err != nil {
		return cmp.Or(input.FindYAMLFault(command.DisplayName(name), data), input.InFileNamed(command.DisplayName(name), yamltext.WithoutValues(err)))
	}
	request.Contents[name] = data
	return nil
}

// createdNamespacesComment starts what --create-namespace adds to the manifests. It is how the next sync knows to add that again.
const createdNamespacesComment = "--- # What follows was added by --create-namespace.\n"

// createdNamespace matches a document that --create-namespace has written, and nobody has edited since.
var createdNamespace = regexp.MustCompile(`^apiVersion: v1\nkind: Namespace\nmetadata:\n  name: \S+\n$`)

// withoutCreatedNamespaces takes out what addNamespaces has added. It keeps whatever someone has written after that.
func withoutCreatedNamespaces(text string) string {
	text, added, _ := strings.Cut(text, createdNamespacesComment)
	for document := range strings.SplitAfterSeq(added, "\n---\n") {
		if strings.HasSuffix(document, "\n---\n") {
			document = strings.TrimSuffix(document, "---\n")
		}
		if document != "" && !createdNamespace.MatchString(document) {
			text += "---\n" + document
		}
	}
	return text
}

// addNamespaces adds a Namespace for each one that the spec has objects in. One with nothing but a name is never updated or pruned.
func addNamespaces(spec *fleetv1.SyncedObjectSpec) error {
	missing, err := lint.MissingNamespaces(spec)
	if err != nil {
		return err
	}
	_, text, _ := manifest.TextOf(spec)
	if text == "" && len(missing) == 0 {
		return nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	var documents []string
	for _, name := range missing {
		documents = append(documents, fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s\n", manifest.Encode(name)))
	}
	return setTextBesideObjects(spec, text+createdNamespacesComment+strings.Join(documents, "---\n"))
}

// setTextBesideObjects is manifest.SetText for a spec whose inline objects are to stay.
func setTextBesideObjects(spec *fleetv1.SyncedObjectSpec, text string) error {
	objects := spec.Objects
	err := manifest.SetText(spec, text)
	spec.Objects = objects
	return err
}

// reportWarnings prints the warnings about some manifests. With strict, it then fails if there were any.
func (a *app) reportWarnings(warnings []string, strict bool) error {
	a.WarnAll(warnings)
	if strict && len(warnings) > 0 {
		return fmt.Errorf("--strict makes an error of %s, and nothing was changed", display.Counted(len(warnings), "warning"))
	}
	return nil
}
