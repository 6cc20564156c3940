// Package v1alpha1 is the configuration file that controller-runtime shipped
// and later removed. As in controller-runtime, a zero value means that a field is not set.
//
// +kubebuilder:skip
package v1alpha1

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion identifies this version of the configuration.
	GroupVersion = schema.GroupVersion{Group: "config.tenderfleet.io", Version: "v1alpha1"}
	// UpstreamGroupVersion is the name that controller-runtime gave it.
	UpstreamGroupVersion = schema.GroupVersion{Group: "controller-runtime.sigs.k8s.io", Version: "v1alpha1"}
)

// The kinds that files of this version have.
const (
	// Kind is the kind that controller-runtime defined.
	Kind = "ControllerManagerConfiguration"
	// ScaffoldKind is the one that kubebuilder wrote.
	ScaffoldKind = "ControllerManagerConfig"
)

// ControllerManagerConfiguration is the whole file.
type ControllerManagerConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	SyncPeriod       metav1.Duration  `json:"syncPeriod"`
	CacheNamespace   string           `json:"cacheNamespace"`
	GracefulShutDown *metav1.Duration `json:"gracefulShutDown"`
	LeaderElection   LeaderElection   `json:"leaderElection"`
	Controller       Controller       `json:"controller"`
	Metrics          Metrics          `json:"metrics"`
	Health           Health           `json:"health"`
	Webhook          Webhook          `json:"webhook"`
}

// LeaderElection is component-base's LeaderElectionConfiguration.
type LeaderElection struct {
	LeaderElect       *bool           `json:"leaderElect"`
	LeaseDuration     metav1.Duration `json:"leaseDuration"`
	RenewDeadline     metav1.Duration `json:"renewDeadline"`
	RetryPeriod       metav1.Duration `json:"retryPeriod"`
	ResourceLock      string          `json:"resourceLock"`
	ResourceName      string          `json:"resourceName"`
	ResourceNamespace string          `json:"resourceNamespace"`
}

// Controller holds what applies to every controller.
type Controller struct {
	// GroupKindConcurrency has keys such as Cluster.tenderfleet.io.
	GroupKindConcurrency map[string]int32 `json:"groupKindConcurrency"`
	CacheSyncTimeout     Nanoseconds      `json:"cacheSyncTimeout"`
	RecoverPanic         *bool            `json:"recoverPanic"`
}

// Metrics configures a plain HTTP listener.
type Metrics struct {
	BindAddress string `json:"bindAddress"`
}

// Health configures the probes.
type Health struct {
	HealthProbeBindAddress string `json:"healthProbeBindAddress"`
	ReadinessEndpointName  string `json:"readinessEndpointName"`
	LivenessEndpointName   string `json:"livenessEndpointName"`
}

// Webhook configures the webhook server.
type Webhook struct {
	Port    int32  `json:"port"`
	Host    string `json:"host"`
	CertDir string `json:"certDir"`
}

// Nanoseconds is a duration that is written as a count of nanoseconds, or with a unit.
type Nanoseconds time.Duration

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Nanoseconds) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		text += "ns"
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("must be a duration such as 90s, or a whole number of nanoseconds")
	}
	*n = Nanoseconds(duration)
	return nil
}

var _ json.Unmarshaler = (*Nanoseconds)(nil)
