package helm_test

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/test/build"
)

const metadata = "{apiVersion: v2, name: till, version: 1.0.0}"

func TestAPackedChartHasItsFilesAndAlwaysTheSameDigest(t *testing.T) {
	files := helm.Files{helm.MetadataFile: []byte(metadata), "dashboards/Node Exporter (ü).json": []byte("{}"), "templates/a.yaml": []byte("a: b\r\n")}
	first, err := files.Pack()
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := helm.Unpack(first.Archive)
	if err != nil || !reflect.DeepEqual(unpacked, files) {
		t.Fatalf("got %q, %v", unpacked, err)
	}
	if second, err := unpacked.Pack(); err != nil || second.Digest != first.Digest || first.String() != "till 1.0.0" {
		t.Errorf("%s has the digest %s, and then %+v, %v", first, first.Digest, second, err)
	}
}

func TestAChartThatCannotBeInstalledIsRefused(t *testing.T) {
	with := func(count, size int) helm.Files {
		files := helm.Files{helm.MetadataFile: []byte(metadata)}
		for i := range count {
			files[fmt.Sprint(i)] = make([]byte, size)
		}
		return files
	}
	described := func(text string) helm.Files { return helm.Files{helm.MetadataFile: []byte(text)} }
	for want, files := range map[string]helm.Files{
		"has no Chart.yaml":           {"values.yaml": nil},
		"cannot be read":              described("{"),
		"cannot be a chart's name":    described("{name: ../till, version: 1.0.0}"),
		"cannot be a chart's version": described("{name: till, version: latest}"),
		"is a library chart":          described("{name: till, version: 1.0.0, type: library}"),
		"lacks its dependency redis":  described("{name: till, version: 1.0.0, dependencies: [{name: redis}]}"),
		"limit of 10000 files":        with(10_000, 0),
		"limit of 5 MiB":              with(1, 6<<20),
		"limit of 32 MiB":             with(9, 4<<20),
	} {
		if _, err := files.Pack(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	whole, err := with(2, 1000).Pack()
	if err != nil {
		t.Fatal(err)
	}
	wrongSum := bytes.Clone(whole.Archive)
	wrongSum[len(wrongSum)-5]++
	damaged := [][]byte{wrongSum, []byte(metadata), build.Gzip(metadata)}
	for length := range whole.Archive {
		damaged = append(damaged, whole.Archive[:length])
	}
	for _, archive := range damaged {
		if _, err := helm.Read(archive); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%d bytes give %v", len(archive), err)
		}
	}
}

func TestAMessageLosesTheValuesThatItQuotes(t *testing.T) {
	for message, want := range map[string]string{
		"- at '/pin': 'it\\'s 2' does not match pattern '^a$'\n- at '/b'":     "- at '/pin': the value does not match pattern '^a$'\n- at '/b'",
		`- at '/url': 'a b' is not valid uri: parse "a b"`:                    "- at '/url': the value is not valid uri",
		`patch: Invalid value: "{\"data\":\"hunter2\"}": illegal base64 data`: "patch: Invalid value: illegal base64 data",
		`metadata.name: Invalid value: "Till"`:                                `metadata.name: Invalid value: "Till"`,
	} {
		if got := helm.WithoutValues(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
