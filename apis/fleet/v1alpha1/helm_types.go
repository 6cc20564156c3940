package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// HelmSpec is a Helm release, which Flux's helm-controller installs on each cluster, in the spec's targetNamespace.
type HelmSpec struct {
	// Chart is the chart as `helm package` writes it, with its dependencies. It is absent if sourceRef supplies it.
	// +optional
	Chart []byte `json:"chart,omitempty"`

	// Values override the chart's own. Their strings may use ${cluster...}, which is filled in before Helm sees them.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Values *runtime.RawExtension `json:"values,omitempty"`

	// ValuesFrom takes values from Secrets of this namespace. Each must have the label tenderfleet.io/syncable: "true".
	// A later entry overrides an earlier one.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	ValuesFrom []SecretValues `json:"valuesFrom,omitempty"`
}

// SecretValues takes values for a chart from one key of a Secret on the hub.
type SecretValues struct {
	// SecretName is the Secret's name. It may use ${cluster...}.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName"`

	// Key is the key in the Secret. It defaults to values.yaml.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Key string `json:"key,omitempty"`

	// TargetPath, such as auth.password, names the value that gets the key's text as a string, whatever values says.
	// Without it, the key has a file of values, which values overrides.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TargetPath string `json:"targetPath,omitempty"`

	// Staged is as in secretRefs.
	// +optional
	Staged *bool `json:"staged,omitempty"`
}

// HelmStatus is what a cluster may have of a release under Helm.
type HelmStatus struct {
	// Namespace is where the cluster has been told to install the release with Helm.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Adopting says that Helm has yet to take over the objects that Flux applied for the release.
	// +optional
	Adopting bool `json:"adopting,omitempty"`

	// Leaving has the namespaces, with spaces between them, in which the cluster has yet to let go of a Helm release. It uninstalls
	// that if the release is being removed, and otherwise leaves its objects as they are.
	// +optional
	Leaving string `json:"leaving,omitempty"`

	// Keeping has the release's other objects, which stay until the uninstall has ended. Each line has an apiVersion, a kind, a namespace
	// and a name, with one space between them.
	// +optional
	Keeping string `json:"keeping,omitempty"`
}

// InHandover reports whether the release is on its way to or from Helm. The receiver may be nil.
func (s *HelmStatus) InHandover() bool { return s != nil && (s.Adopting || s.Leaving != "") }
