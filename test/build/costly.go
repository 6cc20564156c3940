package build

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// CostlySpec is a spec that is just within the limits of a SyncedObject, or past one of them.
type CostlySpec struct {
	Name string
	Spec fleetv1.SyncedObjectSpec
	// Refusal is part of the error, if the spec is past a limit.
	Refusal string
}

// CostlySpecs returns the specs that take the most memory for their size.
func CostlySpecs() []CostlySpec {
	plain := func(text string) fleetv1.SyncedObjectSpec {
		return fleetv1.SyncedObjectSpec{AllClusters: true, Substitute: true, Manifests: text}
	}
	packed := func(text string) fleetv1.SyncedObjectSpec {
		return fleetv1.SyncedObjectSpec{AllClusters: true, Substitute: true, Archive: Gzip(text)}
	}
	const tooManyValues = "limit of 150000 keys and values"
	return []CostlySpec{
		{"aliases of nested maps within the limit", plain(nestedMaps(3)), ""},
		{"aliases of nested maps past the limit", plain(nestedMaps(60)), tooManyValues},
		{"a list of 600,000 numbers", plain(widget("a", "["+strings.Repeat("1,", 600_000)+"1]")), tooManyValues},
		{"an archive of 2.9 million values", packed(widgets(20, "["+strings.Repeat("{a: {}},", 48_000)+"1]")), ""},
		{"an archive of 10,000 objects in 15 MiB", packed(widgets(10_000, strings.Repeat("some text ", 145))), ""},
		{"an archive that unpacks to 256 MiB", packed(strings.Repeat("# filler\n", 256<<20/9)), "over the limit of 16 MiB"},
	}
}

// widget is a custom object with a placeholder and a value.
func widget(name, value string) string {
	return fmt.Sprintf("---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {name: %s}\nspec:\n  at: ${cluster.name}\n  value: %s\n", name, value)
}

func widgets(count int, value string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(widget(fmt.Sprint("w", i), value))
	}
	return text.String()
}

// nestedMaps is an object of a few hundred bytes, whose aliases expand to some 7,000 maps for each of the copies.
func nestedMaps(copies int) string {
	text := "\n    l0: &l0 {a: 1}"
	for level := 1; level <= 4; level++ {
		text += fmt.Sprintf("\n    l%d: &l%[1]d {", level)
		for key := 'a'; key < 'j'; key++ {
			text += fmt.Sprintf("%c: *l%d, ", key, level-1)
		}
		text += "}"
	}
	return widget("a", text+"\n    copies: ["+strings.Repeat("*l4, ", copies)+"]")
}

// Gzip compresses a text as spec.archive takes it.
func Gzip(text string) []byte {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	_, _ = zipper.Write([]byte(text)) // Writes to memory do not fail.
	_ = zipper.Close()
	return archive.Bytes()
}
