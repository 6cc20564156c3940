package install

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenderfleet/tender/manifests"
)

const managerContainerPath = "spec.template.spec.containers[" + manifests.Container + "]"

// editMerger carries the user's edits of a live object over to the object that is about to be applied.
//
// It is a three-way merge of the baseline (what was shipped last time), the live object, and the next version. The values alone are not
// enough, because the API server adds defaults and rewrites some values, so managedFields confirm who changed a field. A field that the
// user added under a field manager of their own needs no merging: server-side apply leaves it alone.
type editMerger struct {
	previous baseline
	owners   fieldOwners
	// installerFields always get the next version's value, if it has one.
	installerFields []string
	// requestedFields were set by the flags of this command, so they replace the user's earlier edits.
	requestedFields []string
	// userFields are kept if the next version leaves them out, even if managedFields do not show who set them.
	userFields []string
	// droppedFields are not carried over unless the next version has them.
	droppedFields []string
	// shippedPaths has every field of the next version.
	shippedPaths []string

	// edited becomes the next baseline's Edited.
	edited []string
	// kept has the edits that override a shipped value: Old is the user's value, and New is the one that is not applied.
	kept     []FieldChange
	warnings []string
}

// keepUserEdits changes a step's object so that applying it preserves the user's edits of the live one.
func keepUserEdits(s step, previous baseline) *editMerger {
	obj, live := s.obj, s.live
	m := &editMerger{previous: previous, owners: readFieldOwners(live), requestedFields: s.requestedFields, droppedFields: []string{
		fieldPath("metadata.annotations", corev1.LastAppliedConfigAnnotation), fieldPath("metadata.annotations", baselineAnnotation),
	}}
	if s.by.provider == "" {
		m.userFields = userFields(obj.GetKind())
		// These follow the release and tenderctl's flags. chooseImage has already allowed for a mirror.
		m.installerFields = []string{fieldPath("metadata.annotations", releaseAnnotation), managerContainerPath + ".image", "spec.type"}
	}
	if refOf(obj).isCRD() {
		// The controllers of a release work only with that release's schema.
		m.installerFields = []string{"spec.versions"}
	}
	if wanted, set, _ := unstructured.NestedString(obj.Object, "spec", "type"); set && s.by.provider == "" {
		if current, _, _ := unstructured.NestedString(live.Object, "spec", "type"); current != wanted {
			// The fields of one type of Service are invalid in another.
			m.droppedFields = append(m.droppedFields, "spec")
		}
	}
	if obj.GetAnnotations() == nil {
		obj.SetAnnotations(map[string]string{}) // This makes the merge consider each live annotation separately.
	}
	m.shippedPaths = allPaths("", obj.Object)
	obj.Object, _ = m.merge("", previous.Shipped, live.Object, obj.Object).(map[string]any)
	removeAnnotations(obj)
	m.fitRequestsToLimits(obj, live)
	slices.Sort(m.edited)
	m.kept = hideSecretValues(refOf(obj), m.kept)
	return m
}

// userFields returns the fields of the manager's objects that are commonly set in a file before `kubectl create`. That command also owns
// every default that the API server fills in, so its other additions cannot be told from those, or from fields of an earlier release.
func userFields(kind string) []string {
	fields := []string{"metadata.labels", "metadata.annotations"}
	switch kind {
	case "Deployment":
		fields = append(fields, "spec.replicas", "spec.strategy", "spec.template.metadata")
		fields = append(fields, podSettings()...)
	case "Service":
		fields = append(fields, "spec.type", "spec.externalIPs", "spec.externalTrafficPolicy",
			"spec.loadBalancerClass", "spec.loadBalancerIP", "spec.loadBalancerSourceRanges")
	case "ServiceAccount":
		fields = append(fields, "imagePullSecrets")
	}
	return fields
}

// podSettings returns the fields that say where the manager's pods run, and with what resources and rights.
func podSettings() []string {
	const pod = "spec.template.spec."
	return []string{
		pod + "affinity", pod + "nodeSelector", pod + "priorityClassName", pod + "tolerations",
		pod + "topologySpreadConstraints", pod + "imagePullSecrets", pod + "securityContext",
		managerContainerPath + ".resources", managerContainerPath + ".securityContext",
	}
}

// merge returns the value to apply for one field, or nil to leave the field out.
func (m *editMerger) merge(path string, shipped, live, next any) any {
	switch {
	case next == nil:
		if !slices.Contains(m.requestedFields, path) && m.keepsAddition(path, shipped) {
			return live
		}
		return nil
	case slices.Contains(m.installerFields, path):
		return next
	case live == nil:
		if !overlapsAny(path, m.requestedFields) && m.removedByUser(path, shipped) {
			return m.keep(path, shipped, nil, next)
		}
		return next
	}
	if liveMembers, nextMembers, ok := membersOfBoth(live, next); ok {
		shippedMembers, _ := membersOf(shipped)
		return nextMembers.combine(liveMembers, func(key string) any {
			return m.merge(nextMembers.childPath(path, key), shippedMembers.values[key], liveMembers.values[key], nextMembers.values[key])
		})
	}
	if sameSetting(path, live, next) || sameSetting(path, live, shipped) || !m.changedByUser(path, shipped) {
		return next
	}
	if isWithinAny(path, m.requestedFields) {
		return m.keep(path, nil, withAddedItems(shipped, live, next), next)
	}
	return m.keep(path, shipped, combineEdit(path, shipped, live, next), next)
}

// withAddedItems returns the next value of a field. If that is a list, it also gets the items that the user added to the live one.
func withAddedItems(shipped, live, next any) any {
	nextItems, isList := next.([]any)
	if !isList {
		return next
	}
	shippedItems, _ := shipped.([]any)
	liveItems, _ := live.([]any)
	return insertMissing(nextItems, liveItems, shippedItems)
}

// keep records that the user's value is applied in place of the next version's, and returns it.
func (m *editMerger) keep(path string, shipped, value, next any) any {
	if equalValues(value, next) {
		return next
	}
	m.edited, m.kept = append(m.edited, path), append(m.kept, diffFields(path, value, next)...)
	if shipped != nil && !equalValues(shipped, next) {
		m.warnings = append(m.warnings, fmt.Sprintf("you edited %s, and its shipped value changes too: check that %s still suits", path, formatValue(value)))
	}
	return value
}

func (m *editMerger) changedByUser(path string, shipped any) bool {
	return isWithinAny(path, m.previous.Edited) || m.owners.others.has(path) || m.appliedByUser(path) || shipped != nil && !m.owners.installer.has(path)
}

// appliedByUser reports whether a field comes from the user's `kubectl apply`. If nothing is known of what was shipped,
// the applied file may just as well be an earlier version of the bundle.
func (m *editMerger) appliedByUser(path string) bool {
	return m.owners.inAppliedFile(path) && (m.previous.Shipped != nil || m.owners.installerHasApplied())
}

func (m *editMerger) removedByUser(path string, shipped any) bool {
	switch {
	case shipped == nil:
		return false
	case isWithinAny(path, m.previous.Edited):
		return true
	case m.owners.installerHasApplied():
		return !m.owners.installer.has(path)
	}
	// The API server itself leaves out many values that are false, zero or empty.
	children, hasChildren := membersOf(shipped)
	return !reflect.ValueOf(shipped).IsZero() && (!hasChildren || len(children.keys) > 0)
}

// keepsAddition reports whether a live field that the next version lacks has to be applied, because the apply would otherwise remove it.
func (m *editMerger) keepsAddition(path string, shipped any) bool {
	switch {
	case isWithinAny(path, m.droppedFields):
		return false
	case isWithinAny(path, m.previous.Edited), shipped == nil && (m.appliedByUser(path) || m.owners.others.hasAsPartOfAtomicValue(path)):
		m.edited = append(m.edited, path)
		return true
	}
	return shipped == nil && isWithinAny(path, m.userFields) && m.owners.installerOwnsAfterTakeOver(path)
}

// combineEdit returns the user's value for a field. For an image or a list, it takes in what the next version changes.
func combineEdit(path string, shipped, live, next any) any {
	if equalValues(shipped, next) {
		return live
	}
	liveImage, isText := live.(string)
	if nextImage, ok := next.(string); ok && isText && strings.HasSuffix(path, "].image") {
		return withRepositoryOf(liveImage, nextImage)
	}
	liveItems, isList := live.([]any)
	// A role always gets the rules of the next version, even if it is unknown which of them are new.
	if nextItems, ok := next.([]any); ok && isList && (shipped != nil || path == "rules") {
		shippedItems, _ := shipped.([]any)
		removed := func(item any) bool { return indexOf(shippedItems, item) >= 0 && indexOf(liveItems, item) < 0 }
		return insertMissing(slices.DeleteFunc(slices.Clone(nextItems), removed), liveItems, shippedItems)
	}
	return live
}

// normalize rewrites the fields of a shipped object that never appear as written in the live one, so that the two can be compared.
func normalize(obj *unstructured.Unstructured) {
	if values, found, _ := unstructured.NestedStringMap(obj.Object, "stringData"); found && refOf(obj).isSecret() {
		data, _ := obj.Object["data"].(map[string]any)
		if data == nil {
			data = map[string]any{}
		}
		for key, value := range values {
			data[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
		obj.Object["data"] = data
		delete(obj.Object, "stringData")
	}
	if obj.GetKind() == "ClusterRole" && obj.Object["aggregationRule"] != nil {
		delete(obj.Object, "rules") // kube-controller-manager fills them in.
	}
}
