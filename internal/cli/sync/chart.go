package sync

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/cli/input"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/chart"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// chartFlags are the flags of `tenderctl sync` that are about a chart.
type chartFlags struct {
	chart.Location
	// given reports whether a flag was set on the command line.
	given func(flag string) bool

	values, set, setString, valuesFrom []string
	reuseValues, resetValues, render   bool
	kubeVersion                        string
	apiVersions, helmArgs              []string
}

// The flags that need --chart, and those that need it unless the hub has the chart.
var (
	locationFlags = []string{"version", "repo", "plain-http", "render"}
	valueFlags    = []string{"values", "set", "set-string", "values-from", "reuse-values", "reset-values", "kube-version", "api-versions", "helm-arg"}
)

func (c *chartFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	c.given = flags.Changed
	flags.StringVar(&c.Ref, "chart", "", "A Helm chart, which your own helm fetches: a folder, an archive, REPOSITORY/NAME, a URL or an oci:// reference")
	flags.StringVar(&c.Version, "version", "", "The chart's version, or a range of versions; by default the newest")
	flags.StringVar(&c.Repo, "repo", "", "The URL of the repository that has the chart, which --chart then gives by name")
	flags.BoolVar(&c.PlainHTTP, "plain-http", false, "Download the chart without TLS")
	flags.BoolVar(&c.render, "render", false, "Render the chart here, and deliver plain objects; a release stays so until --render=false hands it to Helm")
	flags.StringArrayVar(&c.values, "values", nil, "A file with values for the chart, or - for standard input")
	flags.StringArrayVar(&c.set, "set", nil, "A value for the chart, as KEY=VALUE")
	flags.StringArrayVar(&c.setString, "set-string", nil, "Like --set, for a value that must stay a string")
	flags.StringArrayVar(&c.valuesFrom, "values-from", nil,
		`Values from a Secret on the hub: SECRET[/KEY] for a file of them, PATH=SECRET/KEY for one; "" for none`)
	flags.BoolVar(&c.reuseValues, "reuse-values", false, "Keep the earlier values, and merge the given ones into them")
	flags.BoolVar(&c.resetValues, "reset-values", false, "Drop the earlier values, even if none are given")
	flags.StringVar(&c.kubeVersion, "kube-version", "",
		"The clusters' version of Kubernetes, for --render and previews; by default the one that helm was built for")
	flags.StringSliceVar(&c.apiVersions, "api-versions", nil, "APIs that the clusters have, for --render and previews, such as monitoring.coreos.com/v1")
	flags.StringArrayVar(&c.helmArgs, "helm-arg", nil,
		"Another argument for helm template, in --render and previews, such as --helm-arg=--skip-schema-validation")
	cmd.MarkFlagsMutuallyExclusive("reuse-values", "reset-values")
}

// templateArgs returns the arguments for `helm template`.
func (c *chartFlags) templateArgs() (args []string) {
	if c.kubeVersion != "" {
		args = append(args, "--kube-version="+c.kubeVersion)
	}
	for _, version := range c.apiVersions {
		args = append(args, "--api-versions="+version)
	}
	return append(args, c.helmArgs...)
}

// check refuses the flags that would have no effect on a SyncedObject. withFiles says that -f or -k is given.
func (c *chartFlags) check(obj *fleetv1.SyncedObject, withFiles bool) error {
	needChart := locationFlags
	if obj.Spec.Helm == nil || withFiles {
		needChart = slices.Concat(locationFlags, valueFlags)
	}
	switch at := slices.IndexFunc(needChart, c.given); {
	case at >= 0 && c.Ref == "" && obj.Spec.Helm == nil && obj.Annotations[fleetv1.ChartAnnotation] != "":
		return fmt.Errorf("--%s needs --chart and all its values, because the hub keeps neither for a release that was rendered", needChart[at])
	case at >= 0 && c.Ref == "":
		return fmt.Errorf("--%s needs --chart", needChart[at])
	case withFiles && c.given("render") && !c.render:
		return errors.New("-f and -k cannot be combined with a chart that Helm installs: sync them as another release, and order the two with --depends-on")
	case c.given("values-from") && c.renders(obj, withFiles):
		return errors.New("--values-from needs a chart that Helm installs: add --render=false, or copy the Secret with --secret")
	case c.reuseValues && obj.Spec.Helm == nil && obj.UID != "":
		return errors.New("the hub has no earlier values of a release that was rendered: give them all, in place of --reuse-values")
	}
	return nil
}

// renders reports whether the chart is to be rendered here. That is so by default beside other files, and if it was so before.
func (c *chartFlags) renders(obj *fleetv1.SyncedObject, withFiles bool) bool {
	if c.given("render") {
		return c.render
	}
	return withFiles || obj.Spec.Helm == nil && obj.Annotations[fleetv1.ChartAnnotation] != ""
}

// valuesOf returns the chart's values. Like `helm upgrade`, it keeps the earlier ones if no others are given.
func (a *app) valuesOf(c *chartFlags, earlier *fleetv1.HelmSpec) (chart.Values, error) {
	values := chart.Values{Set: c.set, SetString: c.setString}
	noneGiven := len(c.values)+len(c.set)+len(c.setString) == 0
	if earlier != nil && earlier.Values != nil && (c.reuseValues || noneGiven && !c.resetValues) {
		values.Files = append(values.Files, chart.ValuesFile{Text: earlier.Values.Raw})
	}
	read := map[string]chart.ValuesFile{} // A file may be a pipe, which can be read only once.
	for _, name := range c.values {
		if _, known := read[name]; !known {
			file, err := a.readValues(name)
			if err != nil {
				return values, err
			}
			read[name] = file
		}
		values.Files = append(values.Files, read[name])
	}
	return values, nil
}

// readValues reads a file of values for helm, which would do so with no limit, and quote a value that it cannot parse.
func (a *app) readValues(name string) (file chart.ValuesFile, err error) {
	if strings.Contains(name, "://") {
		return chart.ValuesFile{URL: name}, nil
	}
	data, err := a.Read(name)
	if err != nil {
		return file, err
	}
	text, err := yamltext.Normalize(data)
	if file.Text = []byte(text); err == nil {
		_, err = yaml.YAMLToJSON(file.Text)
	}
	if shown := command.DisplayName(name); err != nil {
		return file, cmp.Or(input.FindYAMLFault(shown, data), input.InFileNamed(shown, yamltext.WithoutValues(err)))
	}
	return file, nil
}

// largeNumber matches a key in --set whose number `helm install` would keep as an integer, and a HelmRelease would not.
var largeNumber = regexp.MustCompile(`([^,=]+)=-?[1-9]\d{6,17}(,|$)`)

// setHelm gives a SyncedObject the chart and the values that the flags name, for Helm to install on each cluster.
func (a *app) setHelm(ctx context.Context, obj *fleetv1.SyncedObject, c *chartFlags) error {
	if match := largeNumber.FindStringSubmatch(strings.Join(c.set, ",")); match != nil {
		return fmt.Errorf("--set %s: Flux would give the chart a number with over six digits in the form 1e+06, as helm does from a file: "+
			"use --set-string, or a file of values if the chart converts it", match[1])
	}
	spec := &obj.Spec
	values, err := a.valuesOf(c, spec.Helm)
	if err != nil {
		return err
	}
	if spec.Helm == nil {
		spec.Helm, spec.Objects, spec.Manifests, spec.Archive = &fleetv1.HelmSpec{}, nil, "", nil
		if spec.RestartOnChange && !c.given("restart-on-change") {
			spec.RestartOnChange = false
			fmt.Fprintln(a.ErrOut, "note: --restart-on-change is now off, because the chart's own checksums see each cluster's values")
		}
	}
	if c.Ref != "" {
		fetched, err := c.Fetch(ctx)
		if err != nil {
			return err
		}
		spec.Helm.Chart, spec.SourceRef = fetched.Archive, nil
	}
	if c.given("values-from") {
		spec.Helm.ValuesFrom = secretValues(c.valuesFrom, spec.Helm.ValuesFrom)
	}
	merged, err := values.Merge(ctx)
	if spec.Helm.Values = nil; len(merged) > 0 {
		text, _ := json.Marshal(merged) // This is how the API server writes them.
		spec.Helm.Values = &runtime.RawExtension{Raw: text}
	}
	return err
}

// secretValues parses the values of --values-from. A Secret keeps the value of staged that it had, for which there is no flag.
func secretValues(flags []string, before []fleetv1.SecretValues) (entries []fleetv1.SecretValues) {
	for _, text := range slices.DeleteFunc(slices.Clone(flags), func(text string) bool { return text == "" }) {
		entry := fleetv1.SecretValues{SecretName: text}
		if path, secret, found := strings.Cut(text, "="); found {
			entry.TargetPath, entry.SecretName = path, secret
		}
		// A placeholder for a label may have a slash too.
		if at := strings.LastIndexByte(entry.SecretName, '/'); at > strings.LastIndexByte(entry.SecretName, '}') {
			entry.SecretName, entry.Key = entry.SecretName[:at], entry.SecretName[at+1:]
		}
		if at := slices.IndexFunc(before, func(old fleetv1.SecretValues) bool { return old.SecretName == entry.SecretName }); at >= 0 {
			entry.Staged = before[at].Staged
		}
		entries = append(entries, entry)
	}
	return entries
}

// addRendered renders the chart, and adds its objects to the files.
func (a *app) addRendered(ctx context.Context, obj *fleetv1.SyncedObject, files *input.Files, c *chartFlags) (err error) {
	template := chart.Template{
		Target: helm.Target{Release: obj.ReleaseName(), Namespace: cmp.Or(obj.Spec.TargetNamespace, manifest.DefaultNamespace)}, Args: c.templateArgs(),
	}
	if obj.Spec.Helm != nil && len(obj.Spec.Helm.ValuesFrom) > 0 {
		return errors.New(`a rendered chart cannot take values from a Secret: first take them away with --values-from "", or keep the release under Helm`)
	}
	if template.Values, err = a.valuesOf(c, obj.Spec.Helm); err != nil {
		return err
	}
	if template.Chart, err = c.Fetch(ctx); err != nil {
		return err
	}
	rendered, err := template.Render(ctx)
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
	metav1.SetMetaDataAnnotation(&obj.ObjectMeta, fleetv1.ChartAnnotation, template.Chart.String())
	return nil
}
