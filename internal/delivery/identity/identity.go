// Package identity holds what the hub and its clusters authenticate each other with: the hub's certificate
// authority, the key from which the clusters' tokens are derived, and the names in the endpoint's certificate.
package identity

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/pki"
)

// SecretName is the Secret, in the manager's namespace, that holds the Identity.
const SecretName = "tender-identity"

const (
	caCertKey = "ca.crt"
	caKeyKey  = "ca.key"
	tokenKey  = "token.key"

	keySize = 32
	// caValidity is longer than any cluster's hardware lasts, because every cluster has to join again if the CA changes.
	caValidity = 30 * 365 * 24 * time.Hour
	// backdate is how long before its creation a certificate is valid, for clusters whose clock is behind.
	backdate = 24 * time.Hour
)

// Identity is the hub's CA and token key. Without it, every cluster must join again.
type Identity struct {
	CA  *pki.KeyPair
	key []byte
}

// sign returns the MAC of a text under the token key.
func (i *Identity) sign(text string) []byte {
	mac := hmac.New(sha256.New, i.key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// New creates an Identity.
func New(now time.Time) (*Identity, error) {
	ca, err := pki.NewCA("tender", now.Add(-backdate), caValidity)
	if err != nil {
		return nil, err
	}
	key := make([]byte, keySize)
	_, err = rand.Read(key)
	return &Identity{CA: ca, key: key}, err
}

// Read parses the data of the identity Secret.
func Read(data map[string][]byte) (*Identity, error) {
	ca, err := pki.ParseCA(data[caCertKey], data[caKeyKey])
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", caCertKey, caKeyKey, err)
	}
	if len(data[tokenKey]) < keySize {
		return nil, fmt.Errorf("%s has %d bytes, and needs %d", tokenKey, len(data[tokenKey]), keySize)
	}
	return &Identity{CA: ca, key: data[tokenKey]}, nil
}

// Data returns the data of the identity Secret.
func (i *Identity) Data() map[string][]byte {
	return map[string][]byte{caCertKey: i.CA.CertPEM, caKeyKey: i.CA.KeyPEM, tokenKey: i.key}
}

// Fingerprint identifies the Identity without revealing its keys. The statuses of Clusters store it, so its derivation must never change.
func (i *Identity) Fingerprint() string {
	return hex.EncodeToString(i.sign("tender identity v1\n" + string(i.CA.Cert.RawSubjectPublicKeyInfo))[:8])
}

// ConfigHashKey derives the key of the hashes that spec.restartOnChange puts on pod templates. Changing the derivation would restart those pods.
func (i *Identity) ConfigHashKey() []byte { return i.sign("tender config hash v1\n") }

// SecretHashKey derives the key of the hashes by which revisions identify the data of Secrets.
func (i *Identity) SecretHashKey() []byte { return i.sign("tender secret hash v1\n") }

// Token derives a cluster's token. Clusters that have joined store their tokens, so the derivation must never change.
func (i *Identity) Token(cluster types.NamespacedName, id tokens.ID) string {
	number := strconv.FormatInt(id.Generation, 10)
	if id.Incarnation != 0 {
		number += "-" + strconv.FormatInt(id.Incarnation, 10)
	}
	signature := i.sign("tender token v1\n" + cluster.Namespace + "\n" + cluster.Name + "\n" + number)
	return number + "." + base64.RawURLEncoding.EncodeToString(signature)
}

// Verify checks, in constant time, that a token was derived for the cluster
// named <namespace>/<name>. The caller must check that it is still accepted.
func (i *Identity) Verify(username, token string) (cluster types.NamespacedName, id tokens.ID, ok bool) {
	cluster.Namespace, cluster.Name, _ = strings.Cut(username, "/")
	number, _, _ := strings.Cut(token, ".")
	generation, incarnation, _ := strings.Cut(number, "-")
	id.Generation, _ = strconv.ParseInt(generation, 10, 64)
	id.Incarnation, _ = strconv.ParseInt(incarnation, 10, 64)
	return cluster, id, hmac.Equal([]byte(token), []byte(i.Token(cluster, id)))
}
