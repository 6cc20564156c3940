package config

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"

	configapi "github.com/tenderfleet/tender/apis/config"
	"github.com/tenderfleet/tender/apis/config/v1alpha1"
	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// version is one version of the file's format.
type version struct {
	apiVersions, kinds []string
	// lenient turns an unknown or repeated key from an error into a warning.
	lenient bool
	// empty returns the value that a file is decoded into. It is nil for the newest version.
	empty func() configapi.Older
}

// versions lists every version that was ever released, newest first. None may be removed.
func versions() []version {
	return []version{
		{apiVersions: []string{configv1.GroupVersion.String()}, kinds: []string{configv1.Kind}},
		{
			apiVersions: []string{v1alpha1.GroupVersion.String(), v1alpha1.UpstreamGroupVersion.String()},
			kinds:       []string{v1alpha1.Kind, v1alpha1.ScaffoldKind},
			lenient:     true,
			empty:       func() configapi.Older { return &v1alpha1.ControllerManagerConfiguration{} },
		},
	}
}

// identify returns the version that a text says it has.
func identify(src *source) (version, error) {
	apiVersion, kind := scalarAt(src.root, "apiVersion"), scalarAt(src.root, "kind")
	all := versions()
	index := slices.IndexFunc(all, func(v version) bool { return slices.Contains(v.apiVersions, apiVersion) })
	v := all[max(index, 0)]

	var problems Problems
	complain := func(key, value, cause, want string) {
		at := valueAt(src.root, key)
		if value == "" {
			at, cause = src.root, fmt.Sprintf("missing: add %q, or check that the file is whole", key+": "+want)
			for _, e := range entriesOf(src.root) {
				if _, typo := closestChoice(e.key.Value, []string{key}); typo && e.key.Value != key {
					at, cause = e.key, fmt.Sprintf("missing: is %s meant to be %q?", quote(e.key.Value), key)
				}
			}
		}
		problems = append(problems, src.fault(at, key, cause)...)
	}
	if index < 0 {
		cause := fmt.Sprintf("%s is not a version of Tender's configuration: use %s", quote(apiVersion), configv1.GroupVersion)
		if isNewer(apiVersion) {
			cause = fmt.Sprintf("%s is newer than %s, the newest that this release knows: upgrade Tender, or go back to the earlier file",
				quote(apiVersion), configv1.GroupVersion.Version)
		}
		complain("apiVersion", apiVersion, cause, configv1.GroupVersion.String())
	}
	if !slices.Contains(v.kinds, kind) {
		complain("kind", kind, fmt.Sprintf("%s is not supported: use %s", quote(kind), strings.Join(v.kinds, " or ")), configv1.Kind)
	}
	if len(problems) > 0 {
		return version{}, problems
	}
	return v, nil
}

func isNewer(apiVersion string) bool {
	gv, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || gv.Group != configv1.GroupVersion.Group {
		return false
	}
	// Kubernetes ranks by stability first, which puts v2alpha1 below v1beta1.
	var major, ours int
	_, _ = fmt.Sscanf(gv.Version, "v%d", &major)
	_, _ = fmt.Sscanf(configv1.GroupVersion.Version, "v%d", &ours)
	return major > ours || major == ours && kubeversion.CompareKubeAwareVersionStrings(gv.Version, configv1.GroupVersion.Version) > 0
}

// upgrade decodes the text as an older version, and follows the conversions to the newest.
func (r *partialResult) upgrade(v version) *configv1.ControllerManagerConfiguration {
	older := v.empty()
	r.decodeRoot(r.source.root, reflect.ValueOf(older).Elem(), v.lenient)
	for {
		var report configapi.Report
		next := older.Upgrade(&report)
		for _, loss := range report.Losses {
			r.warn(r.problemAt(loss.Path, loss.Why))
		}
		origins := map[string]string{}
		for _, move := range report.Moves {
			r.moves = append(r.moves, move.From+" is now "+move.To)
			origins[canonicalPath(move.To)] = cmp.Or(r.origins[canonicalPath(move.From)], move.From)
		}
		maps.Copy(r.origins, origins)
		if newest, ok := next.(*configv1.ControllerManagerConfiguration); ok {
			return newest
		}
		older = next.(configapi.Older)
	}
}
