// Package probation undoes an edit of the configuration that harms the fleet.
//
// Before an edit comes into force, the leader notes the health of each Cluster. Until the deadline, and until each ramp has a
// first result, it compares the fleet with that baseline. A ramp that stops is harm too. The baseline, the deadline and the
// verdict are in a ConfigMap, so every replica follows the verdict and any leader can go on judging.
package probation

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// ConfigMap is the name of the record, in the manager's namespace.
const ConfigMap = "tender-config-probation"

const (
	recordKey   = "probation.json"
	baselineKey = "baseline.json.gz"
)

// Record describes the latest probation.
type Record struct {
	// File is the digest of the edited file's text, and Hash identifies those of its settings that can affect a cluster.
	File    string               `json:"file"`
	Hash    string               `json:"hash"`
	Verdict configstatus.Verdict `json:"verdict"`
	// Changed are the fields in which the edit differs from Before.
	Changed []string `json:"changed"`
	// Settings are those that the edit is judged by.
	Settings configv1.Reload `json:"settings"`
	Began    time.Time       `json:"began,omitzero"`
	Deadline time.Time       `json:"deadline"`
	// Harm is why the edit was undone.
	Harm Harm `json:"harm,omitzero"`
	// Before is the text of the configuration to return to.
	Before string `json:"before"`

	// baseline is stored only while the record is open.
	baseline baseline
}

// isOpen reports whether the configuration before the edit is still needed.
func (r Record) isOpen() bool {
	return r.Verdict == configstatus.Pending || r.Verdict == configstatus.Undone
}

// differsFrom reports whether the record has to be written over a stored one.
func (r Record) differsFrom(stored Record) bool {
	return r.File != stored.File || r.Hash != stored.Hash || r.Verdict != stored.Verdict || r.isOpen() && r.baseline != nil && stored.baseline == nil
}

// Read returns the record in a ConfigMap. A missing or damaged record is returned as the zero Record, so that it never stops the manager.
func Read(configMap *corev1.ConfigMap) Record {
	var record Record
	if json.Unmarshal([]byte(configMap.Data[recordKey]), &record) != nil {
		return Record{}
	}
	return record
}

// readWithBaseline is Read for the judge. A record whose baseline is damaged comes back without one.
func readWithBaseline(configMap *corev1.ConfigMap) Record {
	record := Read(configMap)
	unzipped, err := gzip.NewReader(bytes.NewReader(configMap.BinaryData[baselineKey]))
	if err != nil || json.NewDecoder(unzipped).Decode(&record.baseline) != nil {
		record.baseline = nil
	}
	return record
}

func (r Record) writeTo(configMap *corev1.ConfigMap) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding the probation: %w", err)
	}
	configMap.Data, configMap.BinaryData = map[string]string{recordKey: string(text)}, nil
	if !r.isOpen() {
		return nil
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if err := json.NewEncoder(zipper).Encode(r.baseline); err != nil {
		return fmt.Errorf("encoding the baseline: %w", err)
	}
	err = zipper.Close()
	configMap.BinaryData = map[string][]byte{baselineKey: zipped.Bytes()}
	return err
}
