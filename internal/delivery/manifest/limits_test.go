package manifest_test

import (
	"archive/tar"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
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
		"an older Tender would deliver":                  {Archive: good, SecretRefs: secrets},
		"it is missing":                                  {Manifests: fleetv1.ManifestsInArchive, SecretRefs: secrets},
		"spec.archive, document 2, line ":                {Archive: build.Gzip(text + "---\nkind: ConfigMap\n")},
	} {
		if _, err := manifest.Parse(&spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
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
