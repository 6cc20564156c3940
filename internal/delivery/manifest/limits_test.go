package manifest_test

import (
	"archive/tar"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/yamltext"
	"github.com/tenderfleet/tender/test/build"
)

func TestSpecsPastALimitAreRefused(t *testing.T) {
	for _, costly := range build.CostlySpecs() {
		if costly.Refusal == "" {
			continue // The benchmark covers those, which take long under the race detector.
		}
		if _, err := manifest.Parse(&costly.Spec); err == nil || !strings.Contains(err.Error(), costly.Refusal) {
			t.Errorf("%s: want %q, got %v", costly.Name, costly.Refusal, err)
		}
	}
}

func TestJSONHasTheSameLimitsAsTextAndInline(t *testing.T) {
	const start = `{"apiVersion": "example.com\/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": `
	const valuesAround = 11
	numbers := func(count int) string { return "[" + strings.Repeat("1,", count-1) + "1]" }
	nested := func(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }
	for _, test := range []struct{ value, want string }{
		{numbers(yamltext.MaxValues - valuesAround), "<nil>"},
		{numbers(yamltext.MaxValues - valuesAround + 1), "limit of 150000 keys and values"},
		{nested(yamltext.MaxDepth - 1), "<nil>"},
		{nested(yamltext.MaxDepth), "limit of 200 levels"},
	} {
		text := start + test.value + "}"
		for _, spec := range []fleetv1.SyncedObjectSpec{{Manifests: text}, {Objects: []runtime.RawExtension{{Raw: []byte(text)}}}} {
			if _, err := manifest.Parse(&spec); !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("with %d inline: got %v, want %s", len(spec.Objects), err, test.want)
			}
		}
	}
}

func TestABadArchiveIsRefused(t *testing.T) {
	text := build.ConfigMaps("1", "a")
	good := build.Gzip(text)
	var tarred strings.Builder
	if err := tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "a.yaml"}); err != nil {
		t.Fatal(err)
	}
	secrets := []fleetv1.SecretRef{{Name: "pay"}}
	for want, spec := range map[string]fleetv1.SyncedObjectSpec{
		"damaged, or is not gzip (unexpected EOF)":       {Archive: good[:len(good)-4]},
		"damaged, or is not gzip (gzip: invalid header)": {Archive: []byte(text)},
		"it is a tar file":                               {Archive: build.Gzip(tarred.String())},
		"cannot be used together":                        {Archive: good, Manifests: text},
		"this is not a Kubernetes object":                {Manifests: fleetv1.ManifestsInArchive, SecretRefs: secrets},
		"spec.archive, document 2, line ":                {Archive: build.Gzip(text + "---\nkind: ConfigMap\n")},
	} {
		if _, err := manifest.Parse(&spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAnArchiveBesideSecretsOpensAndStaysAsItIsStored(t *testing.T) {
	text := build.ConfigMaps(strings.Repeat("x", manifest.MaxSize/2), "a", "b", "c")
	for _, manifests := range []string{"", fleetv1.ManifestsInArchive} {
		stored := fleetv1.SyncedObjectSpec{
			Manifests: manifests, Archive: build.Gzip(text), SecretRefs: []fleetv1.SecretRef{{Name: "pay"}},
		}
		if definitions, err := manifest.Parse(&stored); err != nil || len(definitions) != 3 {
			t.Errorf("beside %q, got %d objects and %v", manifests, len(definitions), err)
		}
		synced := stored.DeepCopy()
		if err := manifest.SetText(synced, text); err != nil || !reflect.DeepEqual(synced, &stored) {
			t.Errorf("beside %q, the same text would make a new revision: %v", manifests, err)
		}
	}
}

func TestOnlyATextThatDoesNotFitGoesInTheArchive(t *testing.T) {
	small, large := build.ConfigMaps("1", "a"), build.ConfigMaps(strings.Repeat("x", manifest.MaxSize/2), "a", "b", "c")
	var spec fleetv1.SyncedObjectSpec
	for _, text := range []string{small, large, small} {
		if err := manifest.SetText(&spec, text); err != nil {
			t.Fatal(err)
		}
		if _, got, err := manifest.TextOf(&spec); got != text || err != nil || (spec.Archive != nil) != (text == large) {
			t.Errorf("a text of %d bytes came back as %d bytes from an archive of %d: %v", len(text), len(got), len(spec.Archive), err)
		}
	}
}

func TestItemsOfATypedListNeedNoKind(t *testing.T) {
	definitions, err := manifest.Parse(&fleetv1.SyncedObjectSpec{Manifests: "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: a}}]}"})
	if err != nil || len(definitions) != 1 || definitions[0].Object.Kind != "ConfigMap" {
		t.Errorf("got %v, %v", definitions, err)
	}
}
