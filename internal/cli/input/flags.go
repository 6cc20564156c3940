// Package input reads the manifests that -f and -k name, and remembers which file and line each part came from.
package input

import (
	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
)

// Flags are -f, -R and -k.
type Flags struct {
	Paths     []string
	recursive bool
	kustomize string
}

// AddTo gives a command the flags.
func (o *Flags) AddTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.Paths, "filename", "f", nil, "A file or folder of manifests, or - for standard input")
	flags.BoolVarP(&o.recursive, "recursive", "R", false, "Also read the subfolders of each folder")
	flags.StringVarP(&o.kustomize, "kustomize", "k", "", "A folder with a kustomization.yaml, to be built as kustomize would")
	_ = cmd.MarkFlagFilename("filename", Extensions()...)
	_ = cmd.MarkFlagDirname("kustomize")
}

// Given reports whether the flags name any input.
func (o *Flags) Given() bool { return len(o.Paths) > 0 || o.kustomize != "" }

// Read reads the files, and builds the kustomization.
func Read(env *command.Env, o Flags) (*Files, error) {
	files, err := readManifests(env, o.Paths, o.recursive)
	if err != nil || o.kustomize == "" {
		return files, err
	}
	text, err := buildKustomization(o.kustomize)
	if err != nil {
		return nil, err
	}
	return files, files.Add("the build of "+o.kustomize, text)
}
