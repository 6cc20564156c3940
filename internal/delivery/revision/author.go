package revision

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// AuthorAnnotationValue is the value of fleetv1.AuthorAnnotation for content with that hash.
func AuthorAnnotationValue(hash, user string) string { return hash + " " + user }

// AdmittedAuthor returns the user who wrote the content with that hash, or "" if the admission webhook did not see that edit.
func AdmittedAuthor(so metav1.Object, hash string) string {
	if user, found := strings.CutPrefix(so.GetAnnotations()[fleetv1.AuthorAnnotation], hash+" "); found {
		return user
	}
	return ""
}

// FieldManager returns the field manager that last wrote a part of the SyncedObject that revisions hold, or "".
func FieldManager(so metav1.Object) string { return lastManager(so, ownsContent) }

// DataManager returns the field manager that last wrote a Secret's data, or "".
func DataManager(secret metav1.Object) string { return lastManager(secret, ownsData) }

func lastManager(object metav1.Object, owns func(*metav1.FieldsV1) bool) string {
	var last metav1.ManagedFieldsEntry
	for _, entry := range object.GetManagedFields() {
		if entry.FieldsV1 != nil && owns(entry.FieldsV1) && !entry.Time.Before(last.Time) {
			last = entry
		}
	}
	return last.Manager
}

func ownsData(fields *metav1.FieldsV1) bool {
	var owned struct {
		Data       json.RawMessage `json:"f:data"`
		StringData json.RawMessage `json:"f:stringData"`
	}
	text, err := fields.MarshalJSON()
	return err == nil && json.Unmarshal(text, &owned) == nil && len(owned.Data)+len(owned.StringData) > 0
}

func ownsContent(fields *metav1.FieldsV1) bool {
	var owned struct {
		Spec map[string]json.RawMessage `json:"f:spec"`
	}
	text, err := fields.MarshalJSON()
	if err != nil || json.Unmarshal(text, &owned) != nil {
		return false
	}
	for _, live := range []string{".", "f:release", "f:priority", "f:paused", "f:deletionPolicy", "f:rolloutStrategy", "f:revisionHistoryLimit"} {
		delete(owned.Spec, live)
	}
	return len(owned.Spec) > 0
}
