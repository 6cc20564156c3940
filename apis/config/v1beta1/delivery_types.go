package v1beta1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReportInterval is how often a cluster repairs drift, and so reports on each release.
const ReportInterval = 10 * time.Minute

// Delivery configures the endpoint that clusters dial.
type Delivery struct {
	// Where the endpoint listens.
	BindAddress string `json:"bindAddress" default:":5443" class:"restart"`
	// Whether it serves without TLS, behind a proxy that ends TLS.
	PlainHTTP bool `json:"plainHTTP" class:"restart"`
	// How clusters reach it, such as https://hub.example.com; empty is the Service's DNS name.
	URL string `json:"url"`
	// More names and addresses for its certificate, such as one that clusters joined with earlier.
	ExtraHostnames []string `json:"extraHostnames"`
	// A TLS Secret in the manager's namespace; empty is a certificate from Tender's own CA.
	TLSSecretName string `json:"tlsSecretName"`
	// How often each cluster asks for its index.
	PollInterval metav1.Duration `json:"pollInterval" default:"1m" minimum:"1s" maximum:"24h"`
	// An OCI registry that carries the fleet's polls in place of the endpoint.
	Registry Registry `json:"registry" class:"rebuild"`
}

// DisconnectAfter is how long a cluster may be silent before it counts as disconnected. That is three polls, or with a registry three
// reports, and half of another to allow for Flux's jitter.
func (d Delivery) DisconnectAfter() time.Duration {
	interval := d.PollInterval.Duration
	if d.Registry.Repository != "" {
		interval = ReportInterval
	}
	return interval * 7 / 2
}

// Registry configures the registry publisher.
type Registry struct {
	// Where to push, such as registry.example.com/fleet, with http:// in front for no TLS; empty is off.
	Repository string `json:"repository"`
	// A Secret in the manager's namespace with .dockerconfigjson, ca.crt or both, for pushing.
	SecretName string `json:"secretName"`
	// Whether Secrets and new tokens may be pushed, for whoever can read the registry.
	AllowSecrets bool `json:"allowSecrets"`
}
