package kubeconfig

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tenderfleet/tender/internal/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSpec(now time.Time) kubeconfigSpec {
	ca := must(pki.NewCA("kubernetes", now, 1000*time.Hour))
	return kubeconfigSpec{cluster: "shop", server: "https://192.0.2.10:6443", serverCA: ca.CertPEM, issuer: ca, validity: 100 * time.Hour}
}

func generated(t *testing.T, r kubeconfigSpec, now time.Time) []byte {
	t.Helper()
	file, _, err := r.generate(now)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestEachProblemIsNamedAndNoValueIsQuoted(t *testing.T) {
	const secret = "s3cr3t-t0k3n"
	r := newSpec(time.Now())
	type (
		config  = clientcmdapi.Config
		cluster = clientcmdapi.Cluster
		user    = clientcmdapi.AuthInfo
	)
	edited := func(edit func(*config, *cluster, *user)) string {
		c := must(clientcmd.Load(generated(t, r, time.Now())))
		edit(c, c.Clusters["shop"], c.AuthInfos["shop-admin"])
		return string(must(clientcmd.Write(*c)))
	}
	good := edited(func(*config, *cluster, *user) {})
	for _, c := range []struct{ file, want string }{
		{good, ""},
		{strings.ReplaceAll(good, "\n", "\r\n"), ""},
		{edited(func(_ *config, _ *cluster, u *user) { *u = user{Token: secret} }), ""},
		{edited(func(_ *config, _ *cluster, u *user) {
			*u = user{Exec: &clientcmdapi.ExecConfig{Command: filepath.Join(t.TempDir(), "absent")}}
		}), ""},
		{" \n", "is empty"},
		{base64.StdEncoding.EncodeToString([]byte(good)) + "\n", "encoded twice"},
		{secret, "cannot be read"},
		{"users:\n- user:\n\ttoken: " + secret, "at line 3"},
		{"kind: " + secret + "\napiVersion: v1", "cannot be read"},
		{edited(func(c *config, _ *cluster, _ *user) { c.CurrentContext = "" }), `one of ["shop-admin@shop"]`},
		{edited(func(c *config, _ *cluster, _ *user) { c.Clusters = nil }), "lacks the cluster"},
		{edited(func(c *config, _ *cluster, _ *user) { c.AuthInfos = nil }), "lacks the user"},
		{edited(func(_ *config, c *cluster, _ *user) { c.Server = "" }), "no usable server"},
		{edited(func(_ *config, c *cluster, _ *user) { c.CertificateAuthorityData = []byte(secret) }), "no certificate"},
		{edited(func(_ *config, _ *cluster, u *user) { *u = user{TokenFile: "token.txt"} }), "--flatten"},
		{edited(func(_ *config, _ *cluster, u *user) { u.ClientKeyData = r.issuer.KeyPEM }), "does not match"},
		{edited(func(_ *config, _ *cluster, u *user) { u.ClientKeyData = []byte(secret) }), "client-key-data"},
		{edited(func(_ *config, _ *cluster, u *user) { *u = user{} }), "no credentials"},
	} {
		message := ""
		if _, broken := inspect("shop-kubeconfig", map[string][]byte{"value": []byte(c.file)}); broken != nil {
			message = broken.message
		}
		if (message == "") != (c.want == "") || !strings.Contains(message, c.want) || strings.Contains(message, secret) {
			t.Errorf("got %q, want %q", message, c.want)
		}
	}
}
