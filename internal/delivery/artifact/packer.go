package artifact

import (
	"archive/tar"
	"bytes"
	"fmt"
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

const kustomization = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [%s]\n"

// packer writes one gzip member of a layer. Nothing in it depends on the time or the machine. Writes to memory do not fail,
// so it ignores their errors. What it returns is valid until release.
type packer struct {
	// text is the file that is added next.
	text, member bytes.Buffer
	gzip         *gzip.Writer
	tar          tar.Writer
}

// Allocating a packer's buffers costs more than the packing.
var packers = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return &packer{gzip: writer}
}}

func newPacker() *packer {
	p, _ := packers.Get().(*packer)
	p.text.Reset()
	p.member.Reset()
	p.gzip.Reset(&p.member)
	p.tar = *tar.NewWriter(p.gzip)
	return p
}

func (p *packer) release() { packers.Put(p) }

func (p *packer) writeObjects(objects []manifest.Object) {
	for i := range objects {
		p.text.WriteString("---\n")
		p.text.Write(objects[i].AnnotatedJSON())
		p.text.WriteByte('\n')
	}
}

func (p *packer) addFile(name string, content []byte) {
	_ = p.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content)), Format: tar.FormatUSTAR})
	_, _ = p.tar.Write(content)
}

// packCommon returns a member that starts an archive with these objects, and leaves it open for another member to finish.
func (p *packer) packCommon(objects []manifest.Object) []byte {
	p.writeObjects(objects)
	p.addFile(commonFile, p.text.Bytes())
	_ = p.tar.Flush()
	_ = p.gzip.Close()
	return p.member.Bytes()
}

// packObjects returns a whole layer with these objects or, with afterCommon, the member that follows one from packCommon.
func (p *packer) packObjects(objects []manifest.Object, afterCommon bool) []byte {
	p.writeObjects(objects)
	return p.finish(afterCommon)
}

// finish adds the objects in text, and ends the archive. Each of emptyFolders gets a kustomization.yaml that lists no objects.
func (p *packer) finish(afterCommon bool, emptyFolders ...string) []byte {
	var resources []string
	if afterCommon {
		resources = append(resources, commonFile)
	}
	if p.text.Len() > 0 {
		resources = append(resources, objectsFile)
		p.addFile(objectsFile, p.text.Bytes())
	}
	p.addFile("kustomization.yaml", fmt.Appendf(nil, kustomization, strings.Join(resources, ", ")))
	for _, folder := range emptyFolders {
		p.addFile(folder+"/kustomization.yaml", fmt.Appendf(nil, kustomization, ""))
	}
	_ = p.tar.Close()
	_ = p.gzip.Close()
	return p.member.Bytes()
}
