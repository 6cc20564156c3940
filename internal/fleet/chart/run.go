package chart

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tenderfleet/tender/internal/yamltext"
)

var errNoHelm = errors.New("the helm command is not on PATH: install it, as https://helm.sh/docs/intro/install describes")

// run runs helm and returns its output. The error has what it printed on standard error.
func run(ctx context.Context, args ...string) ([]byte, error) {
	output, err := exec.CommandContext(ctx, "helm", args...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && len(exit.Stderr) > 0 {
		complaint, _, _ := strings.Cut(string(exit.Stderr), "Use --debug flag") // That is not a flag of tenderctl.
		return nil, yamltext.WithoutValues(errors.New(strings.TrimPrefix(strings.TrimSpace(complaint), "Error: ")))
	}
	return output, err
}

// workspace is a private folder for the files that helm reads and writes.
type workspace string

func newWorkspace() (workspace, error) {
	if _, err := exec.LookPath("helm"); err != nil {
		return "", errNoHelm
	}
	dir, err := os.MkdirTemp("", "tenderctl-chart-")
	return workspace(dir), err
}

func (w workspace) remove() { _ = os.RemoveAll(string(w)) }

func (w workspace) write(name string, content []byte) (path string, err error) {
	path = filepath.Join(string(w), name)
	return path, os.WriteFile(path, content, 0o600)
}

// onlyFile returns the path of the archive that helm has saved.
func (w workspace) onlyFile() (string, error) {
	saved, err := os.ReadDir(string(w))
	if err != nil || len(saved) != 1 {
		return "", errors.New("helm has saved no chart: run `helm pull` or `helm package` by hand, and give its archive to --chart")
	}
	return filepath.Join(string(w), saved[0].Name()), nil
}
