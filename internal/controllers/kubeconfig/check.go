package kubeconfig

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/pki"
)

// credentials are the server and the certificates of a kubeconfig's current context.
type credentials struct {
	server         string
	serverCA       []byte
	serverCAExpiry time.Time
	// client is nil if the user authenticates with a token or an exec plugin.
	client *x509.Certificate
}

// expiry returns when the first certificate expires, and which one that is. The time is zero if there are no certificates.
func (c *credentials) expiry() (at time.Time, which string) {
	if c.client != nil && (c.serverCAExpiry.IsZero() || !c.client.NotAfter.After(c.serverCAExpiry)) {
		return c.client.NotAfter, "client certificate"
	}
	return c.serverCAExpiry, "certificate authority"
}

// finding is the reason and message of a condition.
type finding struct{ reason, message string }

// inspect validates a kubeconfig Secret's data without using it: it opens no file, runs no
// program and makes no connection. Its messages quote names, but never values, which may be secret.
func inspect(name string, data map[string][]byte) (*credentials, *finding) {
	found := "it has no keys"
	if len(data) > 0 {
		found = "its keys are " + strings.Join(slices.Sorted(maps.Keys(data)), ", ")
	}
	file, ok := data[fleetv1.KubeconfigKey]
	if !ok {
		return nil, &finding{fleetv1.MissingValueKeyReason, fmt.Sprintf(
			"Secret %s must have the kubeconfig under the key %q, as --from-file=%[2]s=FILE does; %s", name, fleetv1.KubeconfigKey, found)}
	}
	current, err := parse(file)
	if err != nil {
		return nil, &finding{fleetv1.InvalidKubeconfigReason, fmt.Sprintf("the key %q of Secret %s %v; %s", fleetv1.KubeconfigKey, name, err, found)}
	}
	return current, nil
}

func parse(file []byte) (*credentials, error) {
	if len(bytes.TrimSpace(file)) == 0 {
		return nil, errors.New("is empty: put a kubeconfig there")
	}
	config, err := clientcmd.Load(file)
	if err != nil {
		return nil, unparsable(file, err)
	}
	context := config.Contexts[config.CurrentContext]
	switch {
	case len(config.Contexts) == 0:
		return nil, errors.New("has no context: add one that joins a cluster and a user, and name it in current-context")
	case context == nil:
		return nil, fmt.Errorf("has the current-context %q: set it to one of %q", config.CurrentContext, slices.Sorted(maps.Keys(config.Contexts)))
	case config.Clusters[context.Cluster] == nil:
		return nil, fmt.Errorf("lacks the cluster %q that its context names: add it", context.Cluster)
	case config.AuthInfos[context.AuthInfo] == nil:
		return nil, fmt.Errorf("lacks the user %q that its context names: add it", context.AuthInfo)
	}
	return parseContext(config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo])
}

// unparsable keeps only the line number of the parser's error, which may quote a key or a token.
func unparsable(file []byte, parseErr error) error {
	if decoded, err := base64.StdEncoding.DecodeString(string(bytes.TrimSpace(file))); err == nil {
		if config, err := clientcmd.Load(decoded); err == nil && len(config.Clusters) > 0 {
			return errors.New("is base64-encoded twice: encode it once under data, or not at all under stringData")
		}
	}
	where := ""
	if line := regexp.MustCompile(`yaml: (line \d+)`).FindStringSubmatch(parseErr.Error()); line != nil {
		where = " at " + line[1]
	}
	return fmt.Errorf("cannot be read as a kubeconfig%s: replace it with the output of kubectl config view --raw --minify --flatten", where)
}

func parseContext(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) (current *credentials, err error) {
	if server, err := url.Parse(cluster.Server); err != nil || server.Host == "" {
		return nil, errors.New("has no usable server: set it to a URL such as https://192.0.2.10:6443")
	}
	if path := cmp.Or(cluster.CertificateAuthority, user.ClientCertificate, user.ClientKey, user.TokenFile); path != "" {
		return nil, fmt.Errorf("refers to the file %q, which its readers lack: embed it with kubectl config view --raw --minify --flatten", path)
	}
	current = &credentials{server: cluster.Server, serverCA: cluster.CertificateAuthorityData}
	if len(current.serverCA) > 0 {
		if current.serverCAExpiry, err = bundleExpiry(current.serverCA); err != nil {
			return nil, errors.New("has no certificate in certificate-authority-data: put the cluster's there, as PEM in base64")
		}
	}
	switch {
	case len(user.ClientCertificateData)+len(user.ClientKeyData) > 0:
		pair, err := pki.Parse(user.ClientCertificateData, user.ClientKeyData)
		if err != nil {
			return nil, fmt.Errorf("needs a matching client-certificate-data and client-key-data: %w", err)
		}
		current.client = pair.Cert
	case user.Token == "" && user.Exec == nil && user.AuthProvider == nil && user.Username == "":
		return nil, errors.New("has a user with no credentials: give it a client certificate, a token or an exec")
	}
	return current, nil
}

// bundleExpiry returns when the last certificate of a CA bundle expires. During a rotation, a bundle holds both the old CA and the new.
func bundleExpiry(bundle []byte) (time.Time, error) {
	certs, err := cert.ParseCertsPEM(bundle)
	if err != nil {
		return time.Time{}, err
	}
	return slices.MaxFunc(certs, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter, nil
}
