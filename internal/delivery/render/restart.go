package render

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// restarts has what spec.restartOnChange needs to know of a Source's objects as they are written, by their position.
// That is worked out again only for the objects that a cluster has its own version of.
type restarts struct {
	workloads  map[int]*manifest.Workload
	dataHashes map[int][sha256.Size]byte
}

func restartsOf(objects []manifest.Object) *restarts {
	r := &restarts{workloads: map[int]*manifest.Workload{}, dataHashes: map[int][sha256.Size]byte{}}
	for i, object := range objects {
		if object.IsConfiguration() {
			r.dataHashes[i] = object.DataHash()
		} else if workload := manifest.WorkloadOf(object); workload != nil {
			r.workloads[i] = workload
		}
	}
	return r
}

// addConfigHashes annotates each of a cluster's workloads that uses a ConfigMap or a Secret of the release. Many may read a pod who may not
// read its Secrets, so the hash is keyed. It covers scope, so that nobody can try guesses with a release of their own.
func (s *Source) addConfigHashes(objects []manifest.Object, key []byte, scope string) {
	configuration := map[manifest.ID]int{}
	for i := range objects {
		if objects[i].IsConfiguration() {
			configuration[objects[i].ID] = i
		}
	}
	for i, workload := range s.restarts.workloads {
		if !s.IsCommon(i, &objects[i]) {
			if workload = manifest.WorkloadOf(objects[i]); workload == nil {
				continue
			}
		}
		mac, used := hmac.New(sha256.New, key), false
		mac.Write([]byte(scope))
		for _, id := range workload.Uses {
			if at, inRelease := configuration[id]; inRelease {
				hash := s.restarts.dataHashes[at]
				if !s.IsCommon(at, &objects[at]) {
					hash = objects[at].DataHash()
				}
				mac.Write(hash[:])
				used = true
			}
		}
		if used {
			objects[i] = workload.WithHash(hex.EncodeToString(mac.Sum(nil)[:16]))
		}
	}
}
