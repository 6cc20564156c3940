package install

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

type serverOfVersion struct {
	discovery.DiscoveryInterface
	version string
}

func (s serverOfVersion) ServerVersion() (*version.Info, error) {
	return &version.Info{GitVersion: s.version}, nil
}

func TestAnOldServerIsRefused(t *testing.T) {
	old := &Installer{Namespace: "tender-system", Discovery: serverOfVersion{version: "v1.29.15+k3s1"}}
	if _, err := old.PlanInit(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "needs v1.30 or later") {
		t.Errorf("got %v", err)
	}
	if err := (&Installer{Discovery: serverOfVersion{version: "v1.30.0-gke.1167000"}}).checkServer(); err != nil {
		t.Error(err)
	}
}

func TestWhichManagersOverlap(t *testing.T) {
	in := func(namespaces ...string) configv1.Cache { return configv1.Cache{Namespaces: namespaces} }
	for _, test := range []struct {
		a, b configv1.Cache
		want string
	}{
		{in(), in(), "every namespace"},
		{in(), in("a"), "a"},
		{in("a", "b"), in("b", "c"), "b"},
		{in("a"), in("b"), ""},
		{configv1.Cache{WatchFilter: "x"}, configv1.Cache{WatchFilter: "y"}, "every namespace"},
		{configv1.Cache{WatchFilter: "x"}, in(), "every namespace"},
	} {
		if got := overlap(test.a, test.b); got != test.want {
			t.Errorf("%v and %v: got %q, want %q", test.a, test.b, got, test.want)
		}
	}
}
