// Package history is the record of the configurations that have been in force. The
// manager writes it to a ConfigMap, and tenderctl reads it from there.
package history

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/config"
)

// ConfigMap is the name of the history, in the manager's namespace.
const ConfigMap = "tender-config-history"

const (
	keyPrefix = "revision."
	// maxSize leaves room below the 1 MiB that a ConfigMap holds.
	maxSize = 960 << 10
)

// Revision is a configuration that came into force, or that probation kept from doing so.
type Revision struct {
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	// Author is the user whose edit the webhook admitted. If it saw none, FieldManager is the program that wrote the text.
	Author       string `json:"author,omitempty"`
	FieldManager string `json:"fieldManager,omitempty"`
	// Release is the version of the manager that recorded it.
	Release string `json:"release"`
	// File is the digest of the file, and Hash identifies its values.
	File string `json:"file"`
	Hash string `json:"hash"`
	// Changes are from the configuration that was in force before it. The first revision has none.
	Changes []config.Change `json:"changes,omitempty"`
	// Restores is the number of the latest earlier revision with the same text, as after a rollback. It is 0 if there is none.
	Restores int `json:"restores,omitempty"`
	// OnProbation is true until its probation has ended.
	OnProbation bool `json:"onProbation,omitempty"`
	// Undone says why probation undid it, or why the manager rejected it at a later start.
	Undone string `json:"undone,omitempty"`
	// Text is the file, with its comments. It is empty if the file was too large to keep.
	Text string `json:"text"`
}

// Masked returns the revision as it is shown, with its credentials hidden.
func (r Revision) Masked() Revision {
	r.Text, r.Changes = config.Mask(r.Text), slices.Clone(r.Changes)
	for i, change := range r.Changes {
		r.Changes[i] = change.Masked() // An earlier release recorded them as they were.
	}
	return r
}

// History is the data of the ConfigMap, with a key for each revision.
type History map[string]string

// Of returns a copy of a ConfigMap's history.
func Of(configMap *corev1.ConfigMap) History {
	history := History{}
	maps.Copy(history, configMap.Data)
	return history
}

// numbers returns the numbers of all revisions in ascending order, including the damaged ones.
func (h History) numbers() []int {
	var numbers []int
	for key := range h {
		if number, err := strconv.Atoi(strings.TrimPrefix(key, keyPrefix)); err == nil && number > 0 && key == keyOf(number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func keyOf(number int) string { return keyPrefix + strconv.Itoa(number) }

// Revisions returns the revisions that can be read, oldest first, and the numbers of those that cannot.
func (h History) Revisions() (revisions []Revision, damaged []int) {
	for _, number := range h.numbers() {
		var revision Revision
		if json.Unmarshal([]byte(h[keyOf(number)]), &revision) == nil && revision.Number == number {
			revisions = append(revisions, revision)
		} else {
			damaged = append(damaged, number)
		}
	}
	return revisions, damaged
}

// LastInForce returns the newest of the revisions that was not undone.
func LastInForce(revisions []Revision) (Revision, bool) {
	for _, revision := range slices.Backward(revisions) {
		if revision.Undone == "" {
			return revision, true
		}
	}
	return Revision{}, false
}

// Lineage returns the good revisions that lead to the one in force, oldest first. It leaves out each revision that was undone, and
// each that a return to an earlier text took back. textOf returns what two revisions with the same text have in common.
func Lineage(revisions []Revision, textOf func(Revision) string) []Revision {
	var lineage []Revision
	for _, revision := range revisions {
		same := slices.IndexFunc(lineage, func(earlier Revision) bool { return textOf(earlier) == textOf(revision) })
		switch {
		case revision.Undone != "" && same >= 0 && same < len(lineage)-1:
			lineage = slices.Delete(lineage, same, same+1) // That text was good once, and is not any more.
		case revision.Undone != "":
		case same >= 0:
			lineage = append(lineage[:same], revision)
		default:
			lineage = append(lineage, revision)
		}
	}
	return lineage
}

// Put replaces a revision. One without a Number is added, with the next number.
func (h History) Put(revision Revision) {
	revision.Number = cmp.Or(revision.Number, slices.Max(append(h.numbers(), 0))+1)
	text, _ := json.Marshal(revision) // Strings, numbers and the current time always encode.
	if len(text) > maxSize {
		revision.Text, revision.Changes = "", nil
		text, _ = json.Marshal(revision)
	}
	h[keyOf(revision.Number)] = string(text)
}

// Trim removes the oldest revisions until at most limit are left and they fit in a ConfigMap.
// It keeps the newest, and prefers to keep the one in force, which a rollback may need.
func (h History) Trim(limit int) {
	size := 0
	for key, text := range h {
		size += len(key) + len(text)
	}
	revisions, _ := h.Revisions()
	inForce, _ := LastInForce(revisions)
	numbers := h.numbers()
	// The revision in force moves up to second place, so that it is the last to be removed.
	if at := slices.Index(numbers, inForce.Number); at >= 0 && at < len(numbers)-1 {
		numbers = slices.Insert(slices.Delete(numbers, at, at+1), len(numbers)-2, inForce.Number)
	}
	for ; len(numbers) > 1 && (len(numbers) > limit || size > maxSize); numbers = numbers[1:] {
		key := keyOf(numbers[0])
		size -= len(key) + len(h[key])
		delete(h, key)
	}
}
