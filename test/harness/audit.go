package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"time"
)

// auditPolicy records what service accounts write, which is what a manager under test writes.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, userGroups: ["system:serviceaccounts"], verbs: [create, update, patch, delete, deletecollection]}
`

// Write is one request that asked the API server to change something.
type Write struct {
	Verb      string
	ObjectRef struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	// At is when the API server responded.
	At time.Time `json:"stageTimestamp"`
}

// Writes returns, from the audit log, every write that the service accounts of a
// namespace have requested, except those of Leases.
func (s *APIServer) Writes(t T, namespace string) []Write {
	t.Helper()
	data, err := os.ReadFile(s.auditLog)
	if os.IsNotExist(err) {
		return nil
	}
	Must(t, err)
	var writes []Write
	for line := range bytes.Lines(data) {
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.Contains(line, []byte(`"username":"system:serviceaccount:`+namespace+":")) {
			continue
		}
		var write Write
		if json.Unmarshal(line, &write) == nil && write.ObjectRef.Resource != "leases" {
			writes = append(writes, write)
		}
	}
	return writes
}

// AwaitNoWrites waits until the manager has requested no write for the given duration.
func (m *Manager) AwaitNoWrites(t T, duration time.Duration) {
	t.Helper()
	AwaitRest(t, duration, func() (last Write) {
		if writes := m.Hub.Writes(t, m.Namespace); len(writes) > 0 {
			last = writes[len(writes)-1]
		}
		return last
	})
}
