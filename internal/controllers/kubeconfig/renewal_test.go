package kubeconfig

import (
	"testing"
	"time"
)

func TestAGeneratedKubeconfigIsReplacedExactlyWhenItIsOutdated(t *testing.T) {
	issued := time.Now().Truncate(time.Second)
	original, other := newSpec(issued), newSpec(issued)
	has := must(parse(generated(t, original, issued)))
	for _, c := range []struct {
		name string
		age  time.Duration
		edit func(*kubeconfigSpec)
		want cause
	}{
		{"just before half life", 50*time.Hour - time.Second, func(*kubeconfigSpec) {}, ""},
		{"at half life", 50 * time.Hour, func(*kubeconfigSpec) {}, causeHalfLife},
		{"a lower validity, before its half", 4 * time.Hour, func(r *kubeconfigSpec) { r.validity = 10 * time.Hour }, ""},
		{"a lower validity, at its half", 5 * time.Hour, func(r *kubeconfigSpec) { r.validity = 10 * time.Hour }, causeHalfLife},
		{"a higher validity", 50 * time.Hour, func(r *kubeconfigSpec) { r.validity = 900 * time.Hour }, causeHalfLife},
		{"another endpoint", 0, func(r *kubeconfigSpec) { r.server = "https://192.0.2.11:6443" }, causeEndpoint},
		{"another server authority", 0, func(r *kubeconfigSpec) { r.serverCA = other.serverCA }, causeAuthority},
		{"another issuer of the same name", 0, func(r *kubeconfigSpec) { r.issuer = other.issuer }, causeAuthority},
	} {
		r := original
		c.edit(&r)
		if got := r.outdated(has, issued.Add(c.age)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAKubeconfigExpiresWithItsAuthority(t *testing.T) {
	now := time.Now()
	r := newSpec(now)
	r.validity = 5000 * time.Hour
	if at, which := must(parse(generated(t, r, now))).expiry(); !at.Equal(r.issuer.Cert.NotAfter) || which != "certificate authority" {
		t.Fatalf("the %s expires first, at %s", which, at)
	}
}
