package sync

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/input"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/display"
)

// setContent gives a SyncedObject the objects or the chart that the flags name, if they name any. files are those of -f and -k.
func (a *app) setContent(ctx context.Context, obj *fleetv1.SyncedObject, files *input.Files, o syncOptions) error {
	if err := o.chart.check(obj, o.files.Given()); err != nil {
		return err
	}
	_, before, _ := manifest.TextOf(&obj.Spec)
	createNamespaces := o.createNamespace || strings.Contains(before, createdNamespacesComment) && !o.spec.given("create-namespace")
	switch renders := o.chart.Ref != "" && o.chart.renders(obj, o.files.Given()); {
	case o.files.Given() || renders:
		if delete(obj.Annotations, fleetv1.ChartAnnotation); renders {
			if err := a.addRendered(ctx, obj, files, &o.chart); err != nil {
				return err
			}
		}
		obj.Spec.Helm, obj.Spec.SourceRef = nil, nil
		if err := manifest.SetText(&obj.Spec, files.Joined()); err != nil {
			return err
		}
	case o.chart.Ref != "" || slices.ContainsFunc(valueFlags, o.chart.given):
		delete(obj.Annotations, fleetv1.ChartAnnotation)
		if err := a.setHelm(ctx, obj, &o.chart); err != nil {
			return err
		}
	}
	// Another flag may change which namespaces are needed.
	if _, text, _ := manifest.TextOf(&obj.Spec); text == before && strings.Contains(text, createdNamespacesComment) {
		if err := setTextBesideObjects(&obj.Spec, withoutCreatedNamespaces(text)); err != nil {
			return err
		}
	}
	if !createNamespaces {
		return nil
	}
	return files.Locate(addNamespaces(&obj.Spec))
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
