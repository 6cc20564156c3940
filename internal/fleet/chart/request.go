// Package chart runs the user's own helm: to fetch and pack a chart, to merge values, and to render or predict its objects.
package chart

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Location says where a chart is. Its fields are helm's flags of the same names.
type Location struct {
	// Ref is a folder, an archive, REPOSITORY/NAME, a URL or an oci:// reference. With Repo, it is a chart's name.
	Ref, Repo, Version string
	PlainHTTP          bool
}

// Fetch returns the chart, which it downloads if it is not on this machine.
func (l Location) Fetch(ctx context.Context) (*helm.Chart, error) {
	w, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	defer w.remove()
	path := l.Ref
	info, err := os.Stat(l.Ref)
	isLocal := err == nil && l.Repo == ""
	switch {
	case isLocal && info.IsDir():
		if _, err = run(ctx, "package", "--destination="+string(w), "--", l.Ref); err != nil {
			return nil, fmt.Errorf("%s cannot be read as a chart: give a folder with a Chart.yaml, or a chart's archive: %w", l.Ref, err)
		}
		path, err = w.onlyFile()
	case isLocal:
	case l.Repo == "" && (filepath.IsAbs(l.Ref) || strings.HasPrefix(l.Ref, ".") || !strings.Contains(l.Ref, "/")):
		err = fmt.Errorf("there is no chart %s: give a folder, an archive, REPOSITORY/NAME, an oci:// reference, or a name with --repo", l.Ref)
	default:
		path, err = l.pull(ctx, w)
	}
	if err != nil {
		return nil, err
	}
	chart, err := repack(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", l.Ref, err)
	case isLocal && l.Version != "" && strings.TrimPrefix(l.Version, "v") != strings.TrimPrefix(chart.Version, "v"):
		return nil, fmt.Errorf("%s is version %s, and not %s: leave out --version for a local chart", l.Ref, chart.Version, l.Version)
	}
	return chart, nil
}

// repack reads an archive, and packs it so that the same files are the same chart wherever they come from.
func repack(path string) (*helm.Chart, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > helm.MaxUnpackedSize) {
		return nil, fmt.Errorf("it is no file of at most %d MiB: give a chart's folder, or its archive", helm.MaxUnpackedSize>>20)
	}
	archive, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	files, err := helm.Unpack(archive)
	if err != nil {
		return nil, err
	}
	return files.Pack()
}

func (l Location) pull(ctx context.Context, w workspace) (string, error) {
	pull := func(plainHTTP bool) error {
		_, err := run(ctx, "pull", "--destination="+string(w), "--repo="+l.Repo, "--version="+l.Version, fmt.Sprint("--plain-http=", plainHTTP), "--", l.Ref)
		return err
	}
	err := pull(l.PlainHTTP)
	// Like Docker, it takes a registry on this machine to be safe without TLS.
	if err != nil && isOnLoopback(l.Ref) && strings.Contains(err.Error(), "HTTP response to HTTPS client") {
		err = pull(true)
	}
	if err != nil {
		return "", fmt.Errorf("the chart %s cannot be downloaded: check its name and --version, and run `helm repo add` or `helm registry login` "+
			"if it needs that: %w", l.Ref, err)
	}
	return w.onlyFile()
}

func isOnLoopback(ref string) bool {
	parsed, err := url.Parse(ref)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return address.IsLoopback() || parsed.Hostname() == "localhost"
}

// Values are the values that a user gives a chart, as helm's flags of the same names have them.
type Values struct {
	Files          []ValuesFile
	Set, SetString []string
}

// ValuesFile is the text of a file of values, or else the URL of one.
type ValuesFile struct {
	Text []byte
	URL  string
}

// flags saves the files, and returns the arguments that give helm the values.
func (v Values) flags(w workspace) (args []string, err error) {
	for i, file := range v.Files {
		name := file.URL
		if name == "" {
			if name, err = w.write(fmt.Sprintf("values-%d.yaml", i+1), file.Text); err != nil {
				return nil, err
			}
		}
		args = append(args, "--values="+name)
	}
	for _, value := range v.Set {
		args = append(args, "--set="+value)
	}
	for _, value := range v.SetString {
		args = append(args, "--set-string="+value)
	}
	return args, nil
}

// printedValues matches what the chart in Merge prints.
var printedValues = regexp.MustCompile(`(?m)^values: (\S+)`)

// Merge returns the values as one mapping. Helm merges them itself, for a chart that prints them.
func (v Values) Merge(ctx context.Context) (manifest.Fields, error) {
	printer, _ := helm.Files{ // These are a valid chart.
		helm.MetadataFile: []byte("apiVersion: v2\nname: values\nversion: 1.0.0\n"), "templates/values.yaml": []byte("values: {{ toJson .Values | b64enc }}"),
	}.Pack()
	output, err := Template{Chart: printer, Target: helm.Target{Release: "values"}, Values: v}.run(ctx)
	if err != nil {
		return nil, fmt.Errorf("the values cannot be read, as helm says: %w", err)
	}
	match := printedValues.FindSubmatch(output)
	if match == nil {
		return nil, errors.New("helm has not printed the values: use version 3 or later")
	}
	text, err := base64.StdEncoding.DecodeString(string(match[1]))
	return manifest.Object{JSON: text}.Decode(), err
}

// needs are the things in a template that only Helm on a cluster gets right, each with what happens without it.
var needs = []struct {
	pattern *regexp.Regexp
	without string
}{
	{regexp.MustCompile(`\blookup\s+["$.(]`), "lookup finds nothing"},
	{regexp.MustCompile(`\.Capabilities\b`), ".Capabilities is a guess"},
	{regexp.MustCompile(`\.Release\.(IsUpgrade|IsInstall|Revision)\b`), "every run counts as an install"},
}

// WithoutCluster says what goes wrong when a chart is rendered away from its cluster. It is empty if its templates ask nothing of that.
func WithoutCluster(chart *helm.Chart) (faults []string) {
	const maxDepth = 5
	var scan func(archive []byte, depth int)
	scan = func(archive []byte, depth int) {
		files, _ := helm.Unpack(archive) // Helm reports a subchart that is damaged.
		for name, text := range files {
			if strings.HasSuffix(name, ".tgz") && depth < maxDepth {
				scan(text, depth+1)
			}
			for _, need := range needs {
				if strings.Contains(name, "templates/") && !strings.HasSuffix(name, "NOTES.txt") && need.pattern.Match(text) {
					faults = append(faults, need.without)
				}
			}
		}
	}
	scan(chart.Archive, 0)
	slices.Sort(faults)
	return slices.Compact(faults)
}
