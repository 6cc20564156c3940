package agentmonitoring

import (
	"net"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// plaintextPrefix marks an endpoint that has no TLS and takes no credentials.
const plaintextPrefix = "http://"

// Settings configure the plugin.
type Settings struct {
	ProjectID       string                `json:"projectID" description:"The project of new accounts for clusters other than GKE, which have one of their own."`
	TargetNamespace string                `json:"targetNamespace" default:"logging" description:"The namespace of the key's Secret on each cluster."`
	TargetName      string                `json:"targetName" default:"agent-monitoring-sa" description:"The name of the key's Secret on each cluster."`
	SecretManager   SecretManagerSettings `json:"secretManager" description:"Where a copy of each key is kept."`
}

// Validate checks the project, and that a Secret can have that namespace and name.
func (s Settings) Validate(path *field.Path) field.ErrorList {
	errs := configv1.ValidateProjectID(path.Child("projectID"), s.ProjectID)
	for _, problem := range validation.IsDNS1123Label(s.TargetNamespace) {
		errs = append(errs, field.Invalid(path.Child("targetNamespace"), s.TargetNamespace, problem))
	}
	for _, problem := range validation.IsDNS1123Subdomain(s.TargetName) {
		errs = append(errs, field.Invalid(path.Child("targetName"), s.TargetName, problem))
	}
	return errs
}

// SecretManagerSettings configure Google Secret Manager.
type SecretManagerSettings struct {
	ProjectID string `json:"projectID" description:"The project of new secrets; empty is that of each account."`
	Endpoint  string `json:"endpoint" default:"secretmanager.googleapis.com:443" description:"Its host:port, or http://127.0.0.1:PORT for a local proxy."`
}

// Validate checks the project, and that keys never cross a network in the clear.
func (s SecretManagerSettings) Validate(path *field.Path) field.ErrorList {
	errs := configv1.ValidateProjectID(path.Child("projectID"), s.ProjectID)
	if address, plaintext := strings.CutPrefix(s.Endpoint, plaintextPrefix); plaintext {
		if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
			errs = append(errs, field.Invalid(path.Child("endpoint"), s.Endpoint,
				"would carry keys in the clear, so it must be a loopback address and a port, such as http://127.0.0.1:8085"))
		}
	} else if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" || strings.Contains(address, "/") {
		errs = append(errs, field.Invalid(path.Child("endpoint"), s.Endpoint, "must be a host and a port, such as secretmanager.googleapis.com:443"))
	}
	return errs
}
