package render

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"strconv"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Render returns the objects that one cluster gets, and the key of that content.
// hashKey is for spec.restartOnChange and for [Source.KeyOf]. The objects may be the Source's own, so the caller must copy them before it changes one.
func (s *Source) Render(cluster *fleetv1.Cluster, secrets Secrets, hashKey []byte) ([]manifest.Object, ContentKey, error) {
	if !s.perCluster {
		return s.Objects, s.key, nil
	}
	total := len(s.Objects) + len(s.secrets)
	objects, seen, size := make([]manifest.Object, total), make(map[uint64]bool, total), 0
	for i := range objects {
		var err error
		if i < len(s.definitions) {
			objects[i], err = s.definitions[i].For(cluster)
		} else {
			objects[i], err = s.copySecret(s.secrets[i-len(s.definitions)], cluster, secrets, objects[:i], hashKey)
		}
		size += objects[i].Size()
		switch {
		case err != nil:
			return nil, ContentKey{}, err
		case size > s.maxSize:
			return nil, ContentKey{}, manifest.TooLargeError(s.maxSize)
		case seen[objects[i].KustomizeIDHash]:
			cause := fmt.Sprintf("with this cluster's values, %s is defined twice: give one of them another name", objects[i].ID)
			return nil, ContentKey{}, &manifest.Error{Place: s.placeOf(i), Cause: cause}
		}
		seen[objects[i].KustomizeIDHash] = true
	}
	if s.restarts != nil {
		s.addConfigHashes(objects, hashKey, cluster.Namespace+"/"+s.Release+"\n")
	}
	return objects, s.KeyOf(objects, cluster.Namespace, hashKey), nil
}

// KeyOf returns the key of the Source's release with these objects. Many may read a release's digest and content hash who may not read
// the Secrets that it copies, so then the result depends on hashKey. It covers the names, so that nobody can try guesses with a release of their own.
func (s *Source) KeyOf(objects []manifest.Object, namespace string, hashKey []byte) ContentKey {
	key := KeyOf(objects, s.Options)
	if !s.CopiesSecrets() {
		return key
	}
	mac := hmac.New(sha256.New, hashKey)
	fmt.Fprintf(mac, "content %s/%s %x", namespace, s.Release, key)
	return ContentKey(mac.Sum(nil))
}

// VariesByCluster reports whether clusters can get different objects from the Source.
func (s *Source) VariesByCluster() bool { return s.varies }

// IsCommon reports whether the object that Render returned at an index has nothing of the cluster's own in it.
func (s *Source) IsCommon(index int, object *manifest.Object) bool {
	return index < len(s.Objects) && object.JSONHash == s.Objects[index].JSONHash
}

// placeOf returns where the SyncedObject defines the rendered object at an index.
func (s *Source) placeOf(index int) manifest.Place {
	if index < len(s.definitions) {
		return s.definitions[index].Place
	}
	return manifest.Place{Field: s.secrets[index-len(s.definitions)].field}
}

// ContentKey identifies what goes into a release's artifact, at less cost than building it.
type ContentKey [sha256.Size]byte

// With returns a key that stands for two keys together.
func (k ContentKey) With(other ContentKey) ContentKey {
	return sha256.Sum256(append(k[:], other[:]...))
}

// KeyOf returns the key of a release with these objects and options.
func KeyOf(objects []manifest.Object, options Options) ContentKey {
	hash := sha256.New()
	_, _ = io.WriteString(hash, options.ArtifactAnnotations())
	for i := range objects {
		_, _ = hash.Write(objects[i].JSONHash[:])
		if objects[i].Keep {
			_, _ = io.WriteString(hash, "keep")
		}
	}
	return ContentKey(hash.Sum(nil))
}

// ArtifactAnnotations returns the options as annotations of the manifest, so that changing one changes the digest.
// Flux's reports name only the digest, and one about the old options must not count for the new.
func (o Options) ArtifactAnnotations() string {
	var repair string
	if o.RepairInterval != 0 {
		repair = `"tenderfleet.io/repair-interval":"` + o.RepairInterval.String() + `",`
	}
	return `"tenderfleet.io/depends-on":` + string(manifest.Encode(strings.Join(o.DependsOn, ","))) + "," + repair +
		`"tenderfleet.io/timeout":"` + o.Timeout.String() + `","tenderfleet.io/wait":"` + strconv.FormatBool(o.Wait) + `"`
}
