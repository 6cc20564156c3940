package artifact

import (
	"archive/tar"
	"bytes"
	"path"
	"strings"
	"sync"

	// The output of the standard library's gzip may change with the Go release, and every digest would change with it.
	"github.com/klauspost/compress/gzip"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// The files of a layer, beside kustomization.yaml.
const (
	commonFile  = "common.yaml"
	objectsFile = "objects.yaml"
)

// In a tar archive, each file is padded to whole blocks, and two empty blocks are the end.
const blockSize = 512

var endOfArchive = make([]byte, 2*blockSize)

// level says whether a gzip member is compressed.
type level int

const (
	// stored is for the few kilobytes of a release that are one cluster's own. Compressing them would take most of the time of a fleet-wide edit,
	// and save the cluster less than a few polls cost it.
	stored     level = gzip.NoCompression
	compressed level = gzip.BestSpeed
)

// file is a file of a layer. Its text is in parts, which spares a copy of a large release.
type file struct {
	name  string
	parts [][]byte
}

var separator, newline = []byte("---\n"), []byte("\n")

func fileOf(name string, objects []manifest.Object) file {
	f := file{name: name}
	for i := range objects {
		f.parts = append(f.parts, separator, objects[i].AnnotatedJSON(), newline)
	}
	return f
}

func kustomization(folder string, resources ...string) file {
	text := "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [" + strings.Join(resources, ", ") + "]\n"
	return file{path.Join(folder, "kustomization.yaml"), [][]byte{[]byte(text)}}
}

// packObjects returns a whole layer with these objects or, with afterCommon, the member that follows a commonPart.
func packObjects(level level, objects []manifest.Object, afterCommon bool) []byte {
	var resources []string
	if afterCommon {
		resources = append(resources, commonFile)
	}
	if len(objects) == 0 {
		return packMember(level, endOfArchive, kustomization("", resources...))
	}
	return packMember(level, endOfArchive, fileOf(objectsFile, objects), kustomization("", append(resources, objectsFile)...))
}

// packer is what writing a member takes.
type packer struct {
	gzip   *gzip.Writer
	member bytes.Buffer
}

// packers has a pool for each level, because allocating a gzip.Writer costs more than the packing.
var packers [compressed + 1]sync.Pool

// packMember returns one gzip member of a layer, which has files and then end. Nothing in it depends on the time or the machine.
// Writes to memory do not fail, so it ignores their errors.
func packMember(level level, end []byte, files ...file) []byte {
	p, pooled := packers[level].Get().(*packer)
	if !pooled {
		p = &packer{}
		p.gzip, _ = gzip.NewWriterLevel(nil, int(level))
	}
	defer packers[level].Put(p)
	p.member.Reset()
	p.gzip.Reset(&p.member)
	for _, f := range files {
		size := 0
		for _, part := range f.parts {
			size += len(part)
		}
		_ = tar.NewWriter(p.gzip).WriteHeader(&tar.Header{Name: f.name, Mode: 0o644, Size: int64(size), Format: tar.FormatUSTAR})
		for _, part := range f.parts {
			_, _ = p.gzip.Write(part)
		}
		_, _ = p.gzip.Write(endOfArchive[:-size&(blockSize-1)])
	}
	_, _ = p.gzip.Write(end)
	_ = p.gzip.Close()
	return bytes.Clone(p.member.Bytes())
}
