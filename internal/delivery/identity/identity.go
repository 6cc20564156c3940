// Package identity is who the hub is to its clusters: its certificate authority,
// the key that their tokens are derived from, and the address that they dial.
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

	"github.com/tenderfleet/tender/internal/pki"
)

// SecretName is the Secret, in the manager's namespace, that holds the Identity.
const SecretName = "tender-identity"

const (
	caCertKey = "ca.crt"
	caKeyKey  = "ca.key"
	tokenKey  = "token.key"

	keySize = 32
	// caValidity outlasts the hardware: a new CA means joining every cluster again.
	caValidity = 30 * 365 * 24 * time.Hour
	// backdate allows for clusters whose clock is well behind.
	backdate = 24 * time.Hour
)

// Identity is the only state of a hub that Git does not have.
type Identity struct {
	CA  *pki.KeyPair
	key []byte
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

// Read is the reverse of Data.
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

// Data is the content of the Secret.
func (i *Identity) Data() map[string][]byte {
	return map[string][]byte{caCertKey: i.CA.CertPEM, caKeyKey: i.CA.KeyPEM, tokenKey: i.key}
}

// Fingerprint tells this Identity from any other, and gives away nothing of its keys. Statuses hold it, so it never changes.
func (i *Identity) Fingerprint() string {
	mac := hmac.New(sha256.New, i.key)
	mac.Write([]byte("tender identity v1\n"))
	mac.Write(i.CA.Cert.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

// Token derives a cluster's token. Joined clusters hold these, so the derivation never changes.
func (i *Identity) Token(cluster types.NamespacedName, generation int64) string {
	number := strconv.FormatInt(generation, 10)
	mac := hmac.New(sha256.New, i.key)
	mac.Write([]byte("tender token v1\n" + cluster.Namespace + "\n" + cluster.Name + "\n" + number))
	return number + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Verify checks, in constant time, that a token was derived for the cluster
// named <namespace>/<name>. Whether its generation is still good is for the caller to say.
func (i *Identity) Verify(username, token string) (cluster types.NamespacedName, generation int64, ok bool) {
	cluster.Namespace, cluster.Name, _ = strings.Cut(username, "/")
	number, _, _ := strings.Cut(token, ".")
	generation, _ = strconv.ParseInt(number, 10, 64)
	return cluster, generation, hmac.Equal([]byte(token), []byte(i.Token(cluster, generation)))
}
