// Package artifact packs a cluster's planned releases for Flux: one OCI artifact for each release, and an index that names them.
package artifact

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"sync"
	"time"
	"weak"

	// The output of the standard library's gzip may change with the Go release, and every digest would change with it.
	"github.com/klauspost/compress/gzip"

	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// The media types of an artifact, as `flux push artifact` has them.
const (
	ManifestMediaType = "application/vnd.oci.image.manifest.v1+json"
	ConfigMediaType   = "application/vnd.cncf.flux.config.v1+json"
	LayerMediaType    = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// Config is every artifact's configuration blob.
const (
	Config       = "{}"
	ConfigDigest = "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
)

// Artifact is an OCI artifact of one layer. It never changes.
type Artifact struct {
	// Digest is the digest of Manifest. Flux reports it as the revision.
	Digest      string
	Manifest    []byte
	LayerDigest string
	Layer       []byte
	// PollInterval is how often an index tells the cluster to poll. It is zero for a release.
	PollInterval time.Duration
}

// Builder packs artifacts. Equal content is packed once, and shared for as long
// as anyone holds it. It is safe for concurrent use.
type Builder struct {
	empty   *Artifact
	packers sync.Pool

	mu     sync.Mutex
	shared map[render.ContentKey]weak.Pointer[Artifact]
}

// packer has the buffers for packing one artifact. They are pooled, because allocating them costs more than the packing.
type packer struct {
	objects, layer bytes.Buffer
	gzip           *gzip.Writer
	tar            tar.Writer
}

// NewBuilder returns a Builder.
func NewBuilder() *Builder {
	b := &Builder{shared: map[render.ContentKey]weak.Pointer[Artifact]{}}
	b.packers.New = func() any {
		writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return &packer{gzip: writer}
	}
	b.empty = b.pack("", func(*bytes.Buffer) {})
	return b
}

// Release returns a release's artifact, or nil if its content is unknown.
func (b *Builder) Release(release *plan.Release) *Artifact {
	switch {
	case release.Removing:
		return b.empty
	case release.Objects == nil:
		return nil
	}
	key := release.ContentKey()
	if artifact := b.share(key, nil); artifact != nil {
		return artifact
	}
	return b.share(key, b.pack(release.Options.ArtifactAnnotations(), func(text *bytes.Buffer) {
		for _, object := range release.Objects {
			text.WriteString("---\n")
			text.Write(object.AnnotatedJSON())
			text.WriteByte('\n')
		}
	}))
}

// DigestOf returns the digest of a release's artifact, or "" if its content is unknown.
func (b *Builder) DigestOf(release *plan.Release) string {
	if artifact := b.Release(release); artifact != nil {
		return artifact.Digest
	}
	return ""
}

// share returns the artifact that is cached under key. If there is none, it caches and returns offered, which may be nil.
func (b *Builder) share(key render.ContentKey, offered *Artifact) *Artifact {
	b.mu.Lock()
	defer b.mu.Unlock()
	if known := b.shared[key].Value(); known != nil {
		return known
	}
	if offered != nil {
		b.shared[key] = weak.Make(offered)
		runtime.AddCleanup(offered, b.forget, key)
	}
	return offered
}

func (b *Builder) forget(key render.ContentKey) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shared[key].Value() == nil {
		delete(b.shared, key)
	}
}

const kustomization = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [%s]\n"

// pack makes an artifact of the objects that write produces. Nothing in it depends on the time or the machine.
// Each of emptyFolders gets a kustomization.yaml that lists no objects.
func (b *Builder) pack(annotations string, write func(*bytes.Buffer), emptyFolders ...string) *Artifact {
	p, _ := b.packers.Get().(*packer)
	defer b.packers.Put(p)
	p.objects.Reset()
	p.layer.Reset()
	p.gzip.Reset(&p.layer)
	p.tar = *tar.NewWriter(p.gzip)
	write(&p.objects)

	// Writes to memory do not fail.
	add := func(name string, content []byte) {
		_ = p.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content)), Format: tar.FormatUSTAR})
		_, _ = p.tar.Write(content)
	}
	resources := ""
	if p.objects.Len() > 0 {
		resources = "objects.yaml"
		add(resources, p.objects.Bytes())
	}
	add("kustomization.yaml", fmt.Appendf(nil, kustomization, resources))
	for _, folder := range emptyFolders {
		add(folder+"/kustomization.yaml", fmt.Appendf(nil, kustomization, ""))
	}
	_ = p.tar.Close()
	_ = p.gzip.Close()

	artifact := &Artifact{Layer: bytes.Clone(p.layer.Bytes())}
	artifact.LayerDigest = digestOf(artifact.Layer)
	artifact.Manifest = fmt.Appendf(nil,
		`{"schemaVersion":2,"mediaType":"%s","config":{"mediaType":"%s","size":%d,"digest":"%s"},`+
			`"layers":[{"mediaType":"%s","size":%d,"digest":"%s"}],"annotations":{%s}}`,
		ManifestMediaType, ConfigMediaType, len(Config), ConfigDigest, LayerMediaType, len(artifact.Layer), artifact.LayerDigest, annotations)
	artifact.Digest = digestOf(artifact.Manifest)
	return artifact
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}
