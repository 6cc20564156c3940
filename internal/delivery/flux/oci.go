package flux

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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

// Manifest returns the OCI manifest of an artifact with one layer. annotations are the members of a JSON object.
func Manifest(layerSum [sha256.Size]byte, layerSize int, annotations string) []byte {
	return fmt.Appendf(nil,
		`{"schemaVersion":2,"mediaType":"%s","config":{"mediaType":"%s","size":%d,"digest":"%s"},`+
			`"layers":[{"mediaType":"%s","size":%d,"digest":"%s"}],"annotations":{%s}}`,
		ManifestMediaType, ConfigMediaType, len(Config), ConfigDigest, LayerMediaType, layerSize, Digest(layerSum), annotations)
}

// Digest writes a sum as OCI does.
func Digest(sum [sha256.Size]byte) string { return "sha256:" + hex.EncodeToString(sum[:]) }
