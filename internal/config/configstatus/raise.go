package configstatus

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// LogLevelAnnotation on the configuration's ConfigMap holds a JSON list of Raises. It is an annotation because GitOps tools do not revert
// annotations that they did not write.
const LogLevelAnnotation = fleetv1.Group + "/log-level"

// Raise is a temporary increase of the log verbosity. It never lowers the configured verbosity.
type Raise struct {
	Verbosity int32 `json:"verbosity"`
	// Controller, if set, limits the increase to that controller's log lines.
	Controller string `json:"controller,omitempty"`
	// Plugin, if set, limits the increase to that plugin's log lines.
	Plugin string `json:"plugin,omitempty"`
	// Cluster, if set, limits the increase to log lines about the Cluster with that namespace/name.
	Cluster string    `json:"cluster,omitempty"`
	Until   time.Time `json:"until"`
}

// Scope says in words what the raise covers.
func (r Raise) Scope() string {
	switch {
	case r.Plugin != "" && r.Cluster != "":
		return fmt.Sprintf("Cluster %s in the %s plugin", r.Cluster, r.Plugin)
	case r.Plugin != "":
		return fmt.Sprintf("the %s plugin", r.Plugin)
	case r.Controller != "" && r.Cluster != "":
		return fmt.Sprintf("Cluster %s in the %s controller", r.Cluster, r.Controller)
	case r.Controller != "":
		return fmt.Sprintf("the %s controller", r.Controller)
	case r.Cluster != "":
		return "Cluster " + r.Cluster
	}
	return "everything"
}

func (r Raise) String() string {
	return fmt.Sprintf("verbosity %d for %s until %s", r.Verbosity, r.Scope(), r.Until.UTC().Format(time.RFC3339))
}

// Raises returns the temporary log levels in a ConfigMap's annotation that have not expired.
func Raises(configMap *corev1.ConfigMap, now time.Time) ([]Raise, error) {
	text, ok := configMap.Annotations[LogLevelAnnotation]
	if !ok {
		return nil, nil
	}
	var raises []Raise
	if err := json.Unmarshal([]byte(text), &raises); err != nil {
		return nil, fmt.Errorf("the annotation %s is not a JSON list of levels, so it is ignored; `tenderctl log-level` overwrites it: %w",
			LogLevelAnnotation, err)
	}
	return slices.DeleteFunc(raises, func(r Raise) bool { return !now.Before(r.Until) }), nil
}

// SetRaises replaces the temporary log levels in a ConfigMap's annotation.
func SetRaises(configMap *corev1.ConfigMap, raises []Raise) {
	if len(raises) == 0 {
		delete(configMap.Annotations, LogLevelAnnotation)
		return
	}
	text, _ := json.Marshal(raises) // Strings, numbers and times of this era always encode.
	metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, LogLevelAnnotation, string(text))
}
