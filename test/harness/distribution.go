package harness

import (
	"fmt"
	"net"
	"os/exec"

	"github.com/tenderfleet/tender/internal/pki"
)

// DistributionOptions configure a registry's TLS and authentication. All of them are optional.
type DistributionOptions struct {
	Certificate *pki.KeyPair
	// Htpasswd holds the accepted user names and passwords.
	Htpasswd []byte
	// Realm is the URL where clients get a token instead. TokenCA must have signed the token.
	Realm   string
	TokenCA []byte
}

// StartDistribution starts the real Distribution registry, empty and logging only errors, and returns its address.
func StartDistribution(t T, options DistributionOptions) string {
	t.Helper()
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		Unavailable(t, "docker-registry is not on PATH: install Debian's package of that name")
	}
	dir, address := t.TempDir(), Address(t)
	config := fmt.Appendf(nil, `
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, cache: {blobdescriptor: inmemory}, delete: {enabled: true}}
http:
  addr: %q
  relativeurls: true
`, t.TempDir(), address)
	if pair := options.Certificate; pair != nil {
		config = fmt.Appendf(config, "  tls: {certificate: %q, key: %q}\n",
			WriteFile(t, dir, "tls.crt", pair.CertPEM), WriteFile(t, dir, "tls.key", pair.KeyPEM))
	}
	if options.Htpasswd != nil {
		config = fmt.Appendf(config, "auth: {htpasswd: {realm: test, path: %q}}\n", WriteFile(t, dir, "htpasswd", options.Htpasswd))
	}
	if options.Realm != "" {
		config = fmt.Appendf(config, "auth: {token: {realm: %q, service: %[2]s, issuer: %[2]s, rootcertbundle: %q}}\n",
			options.Realm, tokenService, WriteFile(t, dir, "tokens.crt", options.TokenCA))
	}
	Start(t, nil, program, "serve", WriteFile(t, dir, "config.yaml", config))
	Eventually(t, func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return address
}
