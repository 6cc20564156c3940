package v1beta1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReportInterval is how often a cluster repairs drift, and so repeats a report that the hub still asks for.
const ReportInterval = 10 * time.Minute

// Delivery configures the endpoint that clusters connect to.
type Delivery struct {
	// The address that the endpoint listens on.
	BindAddress string `json:"bindAddress" default:":5443" class:"restart"`
	// Whether to serve plain HTTP, behind a proxy that terminates TLS.
	PlainHTTP bool `json:"plainHTTP" class:"restart"`
	// The URL that clusters connect to, such as https://hub.example.com. If empty, the Service's DNS name is used.
	URL string `json:"url"`
	// Additional DNS names and IP addresses for the endpoint's certificate.
	ExtraHostnames []string `json:"extraHostnames"`
	// A TLS Secret in the manager's namespace. If empty, Tender issues a certificate from its own CA.
	TLSSecretName string `json:"tlsSecretName"`
	// How often each cluster checks for changes. It does so a tenth as often while its long poll works.
	PollInterval metav1.Duration `json:"pollInterval" default:"1m" minimum:"1s" maximum:"24h"`
	// A request that the hub holds open, and answers when a cluster has a change.
	LongPoll LongPoll `json:"longPoll"`
	// An OCI registry that clusters pull from instead of the endpoint.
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

// LongPoll configures how the hub tells a cluster of a change at once.
type LongPoll struct {
	// Whether clusters keep a long poll. One that pulls from a registry never does.
	Enabled bool `json:"enabled" default:"true"`
	// How long the hub holds it. Keep it below the timeout of any proxy in front of the hub.
	Duration metav1.Duration `json:"duration" default:"5m" minimum:"1s" maximum:"15m"`
}

// Registry configures the registry publisher.
type Registry struct {
	// Where to push, such as registry.example.com/fleet. Prefix it with http:// for no TLS. If empty, no registry is used.
	Repository string `json:"repository"`
	// A Secret in the manager's namespace with .dockerconfigjson, ca.crt or both, for pushing.
	SecretName string `json:"secretName"`
	// Whether Secrets and new tokens may be pushed. Anyone who can read the registry can then read them.
	AllowSecrets bool `json:"allowSecrets"`
}
