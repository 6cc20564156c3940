package join_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestJoin(t *testing.T) {
	c := fixture.Credentials()
	fixture.Golden(t, "join.golden", string(c.Manifests(nil)))

	c.Registry, c.RegistryCA = "http://registry.example.com/fleet", []byte("the registry's CA\n")
	fixture.Golden(t, "join-registry.golden", string(c.Manifests([]byte(`{"auths":{"registry.example.com":{}}}`))))

	read, err := join.ReadCredentials(&corev1.Secret{Data: c.Data()})
	if diff := cmp.Diff(c, read); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
