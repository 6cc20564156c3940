package identity_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
)

func identityWithFixedKey(t *testing.T) *identity.Identity {
	t.Helper()
	id, err := identity.New(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	data := id.Data()
	data["token.key"] = bytes.Repeat([]byte("k"), 32)
	if id, err = identity.Read(data); err != nil {
		t.Fatal(err)
	}
	return id
}

// Joined clusters hold these tokens, so no release may derive another.
func TestTheDerivationNeverChanges(t *testing.T) {
	const token = "3.SjduJ-69MDEXwOeEaoBUxFhMVY5a_6ZNbPo4riT2DdY"
	id, store := identityWithFixedKey(t), types.NamespacedName{Namespace: "stores", Name: "store-1"}
	if got := id.Token(store, tokens.ID{Generation: 3}); got != token {
		t.Errorf("got %s", got)
	}
	const later = "3-1800000000.SooMDDIHqfI7U9VGBccWk7S-MEuaB4vxL8SYK-ANXZQ"
	for text, want := range map[string]tokens.ID{token: {Generation: 3}, later: {Incarnation: 1800000000, Generation: 3}} {
		if cluster, got, ok := id.Verify("stores/store-1", text); !ok || cluster != store || got != want {
			t.Errorf("got %s, %v, %t; the token is %s", cluster, got, ok, id.Token(store, want))
		}
	}
	for _, forged := range [][2]string{
		{"stores/store-2", token}, {"other/store-1", token}, {"stores/store-1", "4" + token[1:]},
		{"stores/store-1", "0" + token}, {"stores/store-1", ""}, {"", token}, {"stores/store-1", "3-1800000000" + token[1:]},
	} {
		if _, _, ok := id.Verify(forged[0], forged[1]); ok {
			t.Errorf("%q is accepted", forged)
		}
	}
}

// The statuses of Clusters hold the fingerprint, so no release may derive another.
func TestTheFingerprintNeverChanges(t *testing.T) {
	id := identityWithFixedKey(t)
	id.CA.Cert.RawSubjectPublicKeyInfo = []byte("the public key")
	if got := id.Fingerprint(); got != "a780355667df00e8" {
		t.Errorf("got %s", got)
	}
}

func TestTheErrorNamesTheKeyThatASecretLacks(t *testing.T) {
	for _, key := range []string{"ca.crt", "ca.key", "token.key"} {
		data := identityWithFixedKey(t).Data()
		delete(data, key)
		if _, err := identity.Read(data); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("without %s: %v", key, err)
		}
	}
}

func TestTheServingCertificateIsRenewedBeforeItExpires(t *testing.T) {
	id, now := identityWithFixedKey(t), time.Now()
	hub, serials := identity.NewHub(id, "tender-system", configv1.Delivery{}, nil), map[string]bool{}
	for range 365 {
		now = now.Add(24 * time.Hour)
		certificate, err := hub.Certificate("", now)
		if err != nil {
			t.Fatal(err)
		}
		leaf := certificate.Leaf
		if leaf.NotAfter.Sub(now) < 30*24*time.Hour || leaf.CheckSignatureFrom(id.CA.Cert) != nil ||
			leaf.VerifyHostname("tender-delivery.tender-system.svc") != nil {
			t.Fatalf("on %s it is for %v until %s", now, leaf.DNSNames, leaf.NotAfter)
		}
		serials[leaf.SerialNumber.String()] = true
	}
	if len(serials) != 9 {
		t.Errorf("a year took %d certificates", len(serials))
	}
}
