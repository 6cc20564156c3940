// Package chart renders a Helm chart with the user's own helm, into objects that Flux can apply as they are.
package chart

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// Request says which chart to render, and how. Its fields are helm's flags of the same names.
type Request struct {
	// Ref is a folder, an archive, REPOSITORY/NAME, a URL or an oci:// reference. With Repo, it is a chart's name.
	Ref, Repo, Version string
	PlainHTTP          bool
	Release, Namespace string
	// Values are files or URLs. Contents has the text of each file, which may be a pipe that can be read only once.
	Values, Set, SetString []string
	Contents               map[string][]byte
	KubeVersion            string
	APIVersions            []string
	// ExtraArgs are passed to `helm template` as they are.
	ExtraArgs []string
}

// Chart is a rendered chart.
type Chart struct {
	Name, Version string
	Files         []File
	// Notes say how the objects differ from what `helm template` prints. Warnings are about the values.
	Notes, Warnings []string
}

// File is one document that a template gave.
type File struct{ Template, Text string }

// Render runs `helm template` twice, and refuses a chart that does not give the same objects both times.
func Render(ctx context.Context, request Request) (*Chart, error) {
	if _, err := exec.LookPath("helm"); err != nil {
		return nil, errors.New("--chart needs the helm command, which is not on PATH: install it, as https://helm.sh/docs/intro/install describes")
	}
	downloads, err := os.MkdirTemp("", "tenderctl-chart-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(downloads)
	path, err := request.locate(ctx, downloads)
	if err != nil {
		return nil, err
	}
	var metadata struct{ Name, Version string }
	description, err := helm(ctx, "show", "chart", "--", path)
	if err == nil {
		err = yaml.Unmarshal(description, &metadata)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as a chart: give a folder with a Chart.yaml, or a chart's archive: %w", request.Ref, err)
	}
	if path == request.Ref && request.Version != "" && strings.TrimPrefix(request.Version, "v") != strings.TrimPrefix(metadata.Version, "v") {
		return nil, fmt.Errorf("%s is version %s, and not %s: leave out --version for a local chart", request.Ref, metadata.Version, request.Version)
	}

	if request.Values, err = request.saveValues(downloads); err != nil {
		return nil, err
	}
	first, err := request.template(ctx, path)
	if err != nil {
		return nil, err
	}
	// A template that prints the time must not pass because both runs fell into one second.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	second, err := request.template(ctx, path)
	if err != nil {
		return nil, err
	}
	if err := checkRepeatable(first, second); err != nil {
		return nil, err
	}
	chart := &Chart{Name: metadata.Name, Version: metadata.Version}
	if err := chart.adapt(first, request.Namespace); err != nil {
		return nil, err
	}
	chart.checkPlaceholders(request)
	return chart, nil
}

// locate returns the path of the chart, which it downloads once if it is not on this machine.
func (r Request) locate(ctx context.Context, downloads string) (string, error) {
	if _, err := os.Stat(r.Ref); err == nil && r.Repo == "" {
		return r.Ref, nil
	} else if r.Repo == "" && (filepath.IsAbs(r.Ref) || strings.HasPrefix(r.Ref, ".") || !strings.Contains(r.Ref, "/")) {
		return "", fmt.Errorf("there is no chart %s: give a folder, an archive, REPOSITORY/NAME, an oci:// reference, or a name with --repo", r.Ref)
	}
	pull := func(plainHTTP bool) error {
		_, err := helm(ctx, "pull", "--destination="+downloads, "--repo="+r.Repo, "--version="+r.Version,
			fmt.Sprint("--plain-http=", plainHTTP), "--", r.Ref)
		return err
	}
	err := pull(r.PlainHTTP)
	// Like Docker, it takes a registry on this machine to be safe without TLS.
	if err != nil && isOnLoopback(r.Ref) && strings.Contains(err.Error(), "HTTP response to HTTPS client") {
		err = pull(true)
	}
	if err != nil {
		return "", fmt.Errorf("the chart %s cannot be downloaded: check its name and --version, and run `helm repo add` or `helm registry login` "+
			"if it needs that: %w", r.Ref, err)
	}
	archives, err := os.ReadDir(downloads)
	if err != nil || len(archives) != 1 {
		return "", fmt.Errorf("`helm pull %s` saved no chart: run it by hand, and give its archive to --chart", r.Ref)
	}
	return filepath.Join(downloads, archives[0].Name()), nil
}

// saveValues writes the contents of the values into a folder, and returns what to give helm in place of Values.
func (r Request) saveValues(dir string) ([]string, error) {
	saved := slices.Clone(r.Values)
	for i, name := range r.Values {
		if content, isFile := r.Contents[name]; isFile {
			saved[i] = filepath.Join(dir, fmt.Sprintf("values-%d.yaml", i+1))
			if err := os.WriteFile(saved[i], content, 0o600); err != nil {
				return nil, err
			}
		}
	}
	return saved, nil
}

func isOnLoopback(ref string) bool {
	parsed, err := url.Parse(ref)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return address.IsLoopback() || parsed.Hostname() == "localhost"
}

func (r Request) template(ctx context.Context, path string) ([]document, error) {
	args := []string{"template", "--include-crds", "--namespace=" + r.Namespace}
	if r.KubeVersion != "" {
		args = append(args, "--kube-version="+r.KubeVersion)
	}
	for _, flag := range []struct {
		name   string
		values []string
	}{{"api-versions", r.APIVersions}, {"values", r.Values}, {"set", r.Set}, {"set-string", r.SetString}} {
		for _, value := range flag.values {
			args = append(args, "--"+flag.name+"="+value)
		}
	}
	output, err := helm(ctx, slices.Concat(args, r.ExtraArgs, []string{"--", r.Release, path})...)
	if err != nil {
		return nil, fmt.Errorf("the chart %s cannot be rendered, so nothing was sent: correct the chart or its values, as helm says: %w", r.Ref, err)
	}
	if len(output) > manifest.MaxUnpackedSize {
		return nil, fmt.Errorf("the chart %s gives more than %d MiB: switch parts of it off, and sync those separately", r.Ref, manifest.MaxUnpackedSize>>20)
	}
	return splitOutput(string(output))
}

// helm runs helm and returns its output. The error has what it printed on standard error.
func helm(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "helm", args...)
	output, err := command.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && len(exit.Stderr) > 0 {
		complaint, _, _ := strings.Cut(string(exit.Stderr), "Use --debug flag") // That is not a flag of tenderctl.
		return nil, yamltext.WithoutValues(errors.New(strings.TrimPrefix(strings.TrimSpace(complaint), "Error: ")))
	}
	return output, err
}
