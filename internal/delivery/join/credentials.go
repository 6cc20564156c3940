// Package join has a cluster's credentials, and the objects that the cluster applies once to start pulling its index.
package join

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Credentials are all that a cluster needs to join. The Secret <cluster>-delivery holds them.
type Credentials struct {
	// Username is <namespace>/<cluster>, and Password its token of that Incarnation and Generation.
	Username, Password      string
	Incarnation, Generation int64
	// URL is the hub's endpoint. CA verifies it, and is empty if the system's root certificates do.
	URL string
	CA  []byte
	// Registry is delivery.registry.repository if the cluster pulls from there, and RegistryCA verifies it.
	Registry     string
	RegistryCA   []byte
	PollInterval time.Duration
	// ServiceAccount, if set, is the account in flux-system that Flux impersonates to apply the index and
	// every release. It is chosen when a cluster joins, so the Secret does not hold it.
	ServiceAccount string
}

// The keys of the Secret.
const (
	usernameKey     = "username"
	passwordKey     = "password"
	generationKey   = "generation"
	incarnationKey  = "incarnation"
	urlKey          = "url"
	caKey           = "ca.crt"
	registryKey     = "registry"
	registryCAKey   = "registry-ca.crt"
	pollIntervalKey = "pollInterval"
)

// Data is the content of the Secret <cluster>-delivery.
func (c Credentials) Data() map[string][]byte {
	data := map[string][]byte{
		usernameKey: []byte(c.Username), passwordKey: []byte(c.Password), generationKey: strconv.AppendInt(nil, c.Generation, 10),
		urlKey: []byte(c.URL), caKey: c.CA, pollIntervalKey: []byte(c.PollInterval.String()),
	}
	if c.Incarnation != 0 {
		data[incarnationKey] = strconv.AppendInt(nil, c.Incarnation, 10)
	}
	if c.Registry != "" {
		data[registryKey], data[registryCAKey] = []byte(c.Registry), c.RegistryCA
	}
	return data
}

// ReadCredentials reads a Secret that has the content which [Credentials.Data] returns.
func ReadCredentials(secret *corev1.Secret) (Credentials, error) {
	text := func(key string) string { return string(secret.Data[key]) }
	c := Credentials{
		Username: text(usernameKey), Password: text(passwordKey), URL: text(urlKey), CA: secret.Data[caKey],
		Registry: text(registryKey), RegistryCA: secret.Data[registryCAKey],
	}
	c.Generation, _ = strconv.ParseInt(text(generationKey), 10, 64)
	c.Incarnation, _ = strconv.ParseInt(text(incarnationKey), 10, 64)
	c.PollInterval, _ = time.ParseDuration(text(pollIntervalKey))
	if c.Username == "" || c.Password == "" || c.URL == "" || c.Generation < 1 || c.PollInterval <= 0 {
		return c, fmt.Errorf("the Secret %s/%s is not one that Tender wrote: delete it, and the hub writes its own", secret.Namespace, secret.Name)
	}
	return c, nil
}

// origin is the registry or endpoint that the cluster pulls from, without its scheme.
func (c Credentials) origin() (address string, insecure bool) {
	if address = c.Registry; address == "" {
		address = c.URL
	}
	address, insecure = strings.CutPrefix(address, "http://")
	return strings.TrimSuffix(strings.TrimPrefix(address, "https://"), "/"), insecure
}

// IndexRepository is where the cluster's index is, such as hub.example.com/stores/store-0042.
func (c Credentials) IndexRepository() string {
	address, _ := c.origin()
	return address + "/" + c.Username
}

// SharedRepository is the path, below delivery.registry.repository, that holds the releases of all clusters.
const SharedRepository = "releases"

// ReleaseRepository is the repository that the cluster pulls its releases from.
func (c Credentials) ReleaseRepository() string {
	if address, _ := c.origin(); c.Registry != "" {
		return address + "/" + SharedRepository
	}
	return c.IndexRepository()
}

// IncarnationParameter in the query of the EventsURL says which token signs the reports. A hub that has lost its ledger could not tell.
const IncarnationParameter = "incarnation"

// EventsURL is the address that the cluster sends its reports to.
func (c Credentials) EventsURL() string {
	address := strings.TrimSuffix(c.URL, "/") + "/events/" + c.Username
	if c.Incarnation != 0 {
		address += "?" + IncarnationParameter + "=" + strconv.FormatInt(c.Incarnation, 10)
	}
	return address
}
