package artifact

import (
	"archive/tar"
	"bytes"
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

var zeros [2 * blockSize]byte

// packer writes one gzip member of a layer. Nothing in it depends on the time or the machine. Writes to memory do not fail,
// so it ignores their errors. What it returns is valid until release.
type packer struct {
	// text is where a file is written before it is added.
	text, member bytes.Buffer
	gzip         *gzip.Writer
	level        level
}

// level says whether a gzip member is compressed.
type level int

const (
	// stored is for the few kilobytes that are one cluster's own. Compressing them would take most of the time of a fleet-wide edit,
	// and save the cluster less than a few polls cost it.
	stored     level = gzip.NoCompression
	compressed level = gzip.BestSpeed
)

// packers has a pool for each level, because allocating a packer's buffers costs more than the packing.
var packers [compressed + 1]sync.Pool

func newPacker(level level) *packer {
	p, pooled := packers[level].Get().(*packer)
	if !pooled {
		writer, _ := gzip.NewWriterLevel(nil, int(level))
		p = &packer{gzip: writer, level: level}
	}
	p.text.Reset()
	p.member.Reset()
	p.gzip.Reset(&p.member)
	return p
}

func (p *packer) release() { packers[p.level].Put(p) }

var separator, newline = []byte("---\n"), []byte("\n")

// documentsOf returns the text of a file with these objects, in parts, which spares a copy of a large release.
func documentsOf(objects []manifest.Object) (parts [][]byte) {
	for i := range objects {
		parts = append(parts, separator, objects[i].AnnotatedJSON(), newline)
	}
	return parts
}

func (p *packer) addFile(name string, parts ...[]byte) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	_ = tar.NewWriter(p.gzip).WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(size), Format: tar.FormatUSTAR})
	for _, part := range parts {
		_, _ = p.gzip.Write(part)
	}
	_, _ = p.gzip.Write(zeros[:-size&(blockSize-1)])
}

func (p *packer) addKustomization(name string, resources []string) {
	p.text.Reset()
	p.text.WriteString("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [")
	p.text.WriteString(strings.Join(resources, ", "))
	p.text.WriteString("]\n")
	p.addFile(name, p.text.Bytes())
}

// packCommon returns a member that starts an archive with these objects, and leaves it open for another member to finish.
func (p *packer) packCommon(objects []manifest.Object) []byte {
	p.addFile(commonFile, documentsOf(objects)...)
	_ = p.gzip.Close()
	return p.member.Bytes()
}

// packObjects returns a whole layer with these objects or, with afterCommon, the member that follows one from packCommon.
func (p *packer) packObjects(objects []manifest.Object, afterCommon bool) []byte {
	p.addObjects(documentsOf(objects), afterCommon)
	return p.finish()
}

// addObjects adds the file with the objects, and the kustomization.yaml that names it.
func (p *packer) addObjects(objects [][]byte, afterCommon bool) {
	resources := make([]string, 0, 2)
	if afterCommon {
		resources = append(resources, commonFile)
	}
	if len(objects) > 0 {
		resources = append(resources, objectsFile)
		p.addFile(objectsFile, objects...)
	}
	p.addKustomization("kustomization.yaml", resources)
}

// finish ends the archive.
func (p *packer) finish() []byte {
	_, _ = p.gzip.Write(zeros[:])
	_ = p.gzip.Close()
	return p.member.Bytes()
}
