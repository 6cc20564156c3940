package render

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Helm is the part of a Source that Helm installs.
type Helm struct {
	helm.Installation
	// At is the position of the HelmRelease among the Source's objects. Those that follow it, up to end, are what it needs.
	At, end int
}

// Needs reports whether the rendered object at a position is there only for the HelmRelease.
func (h *Helm) Needs(position int, id manifest.ID) bool {
	return position > h.At && position < h.end || h.HasValues(id)
}

// HasValues reports whether a rendered object is a Secret with values from spec.helm.valuesFrom.
func (h *Helm) HasValues(id manifest.ID) bool {
	return id.IsSecret() && id.Namespace == flux.Namespace && strings.HasPrefix(id.Name, valuesPrefix(h.Release))
}

func valuesPrefix(release string) string { return flux.GatePrefix + release + ".values-" }

// valuesRef is what an entry of spec.helm.valuesFrom takes from its Secret.
type valuesRef struct {
	key string
	// path is nil if the key has a file of values.
	path []string
	// unfilled stands in the HelmRelease for the key under which a cluster gets the values.
	unfilled string
}

// readHelm adds the objects that install spec.helm.
func (s *Source) readHelm(spec *fleetv1.SyncedObjectSpec) error {
	switch {
	case spec.Helm == nil:
		return nil
	case len(s.Release) > helm.MaxReleaseName:
		return manifest.Errorf("spec.helm", "Helm allows %d characters in a release's name: shorten the name, or set spec.release", helm.MaxReleaseName)
	case spec.RestartOnChange:
		return manifest.Errorf("spec.restartOnChange",
			"it cannot reach the pods of a chart that Helm installs: switch it off, and use the chart's own checksums")
	case len(spec.Helm.Chart) == 0 && spec.SourceRef == nil:
		return manifest.Errorf("spec.helm", "there is no chart: set spec.helm.chart with `tenderctl sync --chart`, or name a source in spec.sourceRef")
	}
	release := helm.Installation{
		Target: helm.Target{Release: s.Release, Namespace: cmp.Or(spec.TargetNamespace, manifest.DefaultNamespace)},
		Chart:  helm.Helper(), Wait: s.Options.Wait, Timeout: s.Options.Timeout, Interval: s.Options.Interval(),
	}
	var err error
	if spec.SourceRef == nil { // Otherwise the chart has yet to be read, and this only checks the rest.
		if release.Chart, err = helm.Read(spec.Helm.Chart); err != nil {
			return manifest.Errorf("spec.helm.chart", "%v", err)
		}
	}
	values, err := manifest.ValuesOf(spec.Helm)
	if err != nil {
		return err
	}
	keys, err := s.readValuesFrom(spec.Helm.ValuesFrom, values)
	if err != nil {
		return err
	}
	definition, err := manifest.Define(release.HelmRelease(values, keys), "spec.helm.values")
	if err != nil {
		return err
	}

	namespace := manifest.ID{Kind: "Namespace", Name: release.Namespace}
	if !manifest.IsOnEveryCluster(namespace.Name) && !slices.ContainsFunc(s.Objects, func(o manifest.Object) bool { return o.ID == namespace }) {
		s.define(manifest.Definition{Object: manifest.NewNamespace(namespace.Name)})
	}
	s.Helm = &Helm{Installation: release, At: len(s.Objects)}
	s.define(definition)
	for _, object := range release.Support() {
		s.define(manifest.Definition{Object: object})
	}
	s.Helm.end = len(s.Objects)
	return nil
}

// targetStep matches one key of a targetPath, in which a backslash protects a dot.
var targetStep = regexp.MustCompile(`(?:\\\.|[^.\\\[\]])+`)

// readValuesFrom returns where the HelmRelease finds the values from each Secret. Flux lets the other values override those,
// so it takes the ones that a targetPath sets out of them.
func (s *Source) readValuesFrom(entries []fleetv1.SecretValues, values manifest.Fields) (keys []helm.SecretKey, err error) {
	for i, entry := range entries {
		field := fmt.Sprintf("spec.helm.valuesFrom[%d]", i)
		from := &valuesRef{key: cmp.Or(entry.Key, "values.yaml"), path: targetStep.FindAllString(entry.TargetPath, -1), unfilled: fmt.Sprint("unfilled-", i)}
		if strings.Join(from.path, ".") != entry.TargetPath {
			return nil, manifest.Errorf(field, "%.80q cannot be a targetPath: join keys with dots, as in auth.password, "+
				"and keep a list in a file of values", entry.TargetPath)
		}
		for i, parent := 0, values; i < len(from.path); i++ {
			key := strings.ReplaceAll(from.path[i], `\.`, ".")
			child, _ := parent[key].(manifest.Fields)
			if child == nil || i == len(from.path)-1 {
				delete(parent, key)
			}
			from.path[i], parent = key, child
		}
		target := fmt.Sprint(valuesPrefix(s.Release), i)
		ref := fleetv1.SecretRef{Name: entry.SecretName, TargetNamespace: flux.Namespace, TargetName: target, Staged: entry.Staged}
		if err := s.addSecretRef(field, ref, from); err != nil {
			return nil, err
		}
		keys = append(keys, helm.SecretKey{Secret: target, Key: from.unfilled})
	}
	return keys, nil
}

// file returns the values that a Secret gives, as a file. Flux's own targetPath would read commas, quotes and numbers in the text.
func (v *valuesRef) file(secret *corev1.Secret, name string) ([]byte, error) {
	data, found := secret.Data[v.key]
	_, standsIn := secret.Data[standInKey(name)]
	switch {
	case standsIn && v.path == nil:
		return fmt.Appendf(nil, "# %s of %s\n", v.key, name), nil
	case standsIn:
		data = fmt.Appendf(nil, "(%s of %s)", v.key, name)
	case !found:
		return nil, fmt.Errorf("the Secret %s has no key %s: add it, or correct spec.helm.valuesFrom", name, v.key)
	case !utf8.Valid(data):
		return nil, fmt.Errorf("the key %s of the Secret %s is not text, so it cannot be a chart's value: copy the Secret with secretRefs", v.key, name)
	case v.path == nil:
		return data, nil
	}
	values := manifest.Fields{v.path[len(v.path)-1]: string(data)}
	for _, key := range slices.Backward(v.path[:len(v.path)-1]) {
		values = manifest.Fields{key: values}
	}
	return manifest.Encode(values), nil
}

// fill returns the Secret from which the HelmRelease takes these values, and names its key in that HelmRelease. The key is a keyed hash
// of the values, so that other values are another spec.
func (v *valuesRef) fill(helmRelease *manifest.Object, id manifest.ID, file, hashKey []byte) (manifest.Object, error) {
	mac := hmac.New(sha256.New, hashKey)
	fmt.Fprintf(mac, "values %s %s", id.Name, file)
	key := hex.EncodeToString(mac.Sum(nil)[:16])
	// The keys of the JSON are sorted, so these come after the user's own values.
	text, unfilled := helmRelease.Text(), manifest.Encode(v.unfilled)
	at := bytes.LastIndex(text, unfilled)
	*helmRelease = helmRelease.WithJSON(slices.Concat(text[:at], manifest.Encode(key), text[at+len(unfilled):]))
	return manifest.NewSecret(id, &corev1.Secret{Data: map[string][]byte{key: file}})
}
