package artifact_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

// largeRelease has 50 KB that every cluster gets, and an object with that value.
func largeRelease(value string, options ...build.Option) *render.Source {
	return fixture.Parse(build.ConfigMaps(strings.Repeat("dashboard ", 5000), "shared")+build.ConfigMaps(value, "own"), options...)
}

func TestPythonReadsALayerOfSeveralGzipMembers(t *testing.T) {
	release := fixture.Render(largeRelease("${cluster.values.id}", build.Substituting), "id=0042")
	python := exec.CommandContext(t.Context(), "python3", "-c", `
import io, sys, tarfile, zlib
layer = sys.stdin.buffer.read()
first = zlib.decompressobj(31)
first.decompress(layer)
print("several members:", first.unused_data != b"")
with tarfile.open(fileobj=io.BytesIO(layer)) as archive:
    for name in sorted(archive.getnames()):
        text = archive.extractfile(name).read()
        print(name, text.count(b"dashboard"), text.count(b"0042"))`)
	python.Stdin = bytes.NewReader(artifact.NewBuilder().Release(&release.Content).Layer())
	got, err := python.CombinedOutput()
	if want := "several members: True\ncommon.yaml 5000 0\nkustomization.yaml 0 0\nobjects.yaml 0 1\n"; err != nil || string(got) != want {
		t.Errorf("want\n%sgot %v:\n%s", want, err, got)
	}
}

func TestALayerThatIsBuiltOnDemandMatchesItsManifestAfterTheClusterChanged(t *testing.T) {
	for name, source := range map[string]*render.Source{
		"in parts": largeRelease("${cluster.values.id}", build.Substituting),
		"whole":    fixture.Parse(build.ConfigMaps("${cluster.values.id}", "own"), build.Substituting),
	} {
		cluster := build.Cluster("stores", "store-1", "id=0042")
		packed := artifact.NewBuilder().Release(&plan.Goals(plan.Input{Cluster: cluster, Sources: []*render.Source{source}})[0].Content)
		cluster.Spec.Values = map[string]string{"id": "another"}
		layer := packed.Layer()
		if want := fmt.Sprintf(`"digest":"sha256:%x"`, sha256.Sum256(layer)); !bytes.Contains(packed.Manifest(), []byte(want)) {
			t.Errorf("%s: the layer has %s, and the manifest is %s", name, want, packed.Manifest())
		}
		if !strings.Contains(unpack(t, packed), `"0042"`) {
			t.Errorf("%s: the layer lacks the value that the cluster had", name)
		}
	}
}
