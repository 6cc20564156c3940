package fleet_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/harness"
)

// issue writes a cluster's credentials as the hub would.
func (f fleet) issue(cluster string, edit func(*join.Credentials)) join.Credentials {
	f.t.Helper()
	credentials := join.Credentials{
		Username: f.namespace + "/" + cluster, Password: "token-of-" + cluster, Generation: 1,
		URL: "https://hub.example.com", CA: f.CA.CertPEM, PollInterval: time.Minute,
	}
	if edit != nil {
		edit(&credentials)
	}
	secret := &corev1.Secret{ObjectMeta: f.meta(fleetv1.DeliverySecretName(cluster)), Data: credentials.Data()}
	if err := f.Update(f.t.Context(), secret); err != nil {
		f.MustCreate(f.t, secret)
	}
	return credentials
}

func TestJoinWaitsForTheCurrentToken(t *testing.T) {
	f := newFleet(t)
	f.cluster("one", "")
	f.refuses("", "cluster join one --timeout 0", "has issued no credentials for one", "tenderctl config status")
	f.issue("one", nil)
	f.ok("", "cluster rotate-token one")
	f.refuses("", "cluster join one --timeout 0", "has issued no credentials for one")

	command := f.start("cluster join one --timeout 2m")
	credentials := f.issue("one", func(c *join.Credentials) { c.Generation, c.Password = 2, "second" })
	if code := command.ExitCode(); code != 0 || command.Log() != string(credentials.Manifests(nil)) {
		t.Errorf("exit code %d:\n%s", code, command.Log())
	}
}

func TestJoinWritesAPrivateFileForEachOfManyClusters(t *testing.T) {
	f := newFleet(t)
	for _, name := range []string{"one", "two", "late"} {
		f.cluster(name, "")
	}
	want := map[string]join.Credentials{"one": f.issue("one", nil), "two": f.issue("two", nil)}
	mustLack(t, f.refuses("", "cluster join --all", "--output-dir").Stdout, "token")

	dir := filepath.Join(t.TempDir(), "join")
	mustHave(t, f.refuses("", "cluster join --all --timeout 0 --output-dir "+dir, "no credentials for late").Stdout, "Wrote 2 files")
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != len(want) {
		t.Fatalf("the folder has %v, %v", entries, err)
	}
	for name, credentials := range want {
		path := filepath.Join(dir, name+".yaml")
		text, err := os.ReadFile(path)
		harness.Must(t, err)
		if info, _ := os.Stat(path); string(text) != string(credentials.Manifests(nil)) || info.Mode().Perm() != 0o600 {
			t.Errorf("%s, mode %v:\n%s", path, info.Mode(), text)
		}
	}
}

func TestJoinTakesAnotherAddressAndTrust(t *testing.T) {
	f := newFleet(t)
	f.cluster("one", "")
	f.issue("one", func(c *join.Credentials) { c.URL = "https://tender-delivery.tender-system.svc" })
	mustHave(t, f.run("", "cluster join one").Stderr, "warning: only the hub's own pods can reach")

	out := f.run("", "cluster join one --url https://outside.example.com:8443/")
	mustHave(t, out.OK(t), "oci://outside.example.com:8443/"+f.namespace+"/one", "certSecretRef")
	mustLack(t, out.Stdout+out.Stderr, ".svc")
	mustLack(t, f.ok("", "cluster join one --hub-ca system"), "certSecretRef")

	f.refuses("", "cluster join one --url outside.example.com", "such as https://")
	f.refuses("", "cluster join one --url https://outside.example.com/tender", "no path")
	f.refuses(string(f.CA.CertPEM)+string(f.CA.KeyPEM), "cluster join one --hub-ca -", "no private key")
	f.refuses("{}", "cluster join one --pull-secret -", "is for a registry")
}

func TestJoinPassesOnOnlyTheRegistrysLogin(t *testing.T) {
	f := newFleet(t)
	f.cluster("one", "")
	f.issue("one", func(c *join.Credentials) { c.Registry = "registry.example.com/fleet" })

	out := f.ok(`{"auths": {"https://registry.example.com/v1/": {"auth": "cHVsbDpvbmx5"}, "other.example.com": {"username": "me", "password": "personal"},
		"registry.example.com/payroll": {"username": "me", "password": "personal"}}}`,
		"cluster join one --pull-secret -")
	mustHave(t, out, "cHVsbDpvbmx5", "oci://registry.example.com/fleet/")
	mustLack(t, out, "personal", "other.example.com", "payroll")
	f.refuses(`{"auths": {"registry.example.com": {}}, "credsStore": "desktop"}`, "cluster join one --pull-secret -",
		"no user and password for registry.example.com")
	f.refuses("pull:only", "cluster join one --pull-secret -", "not a Docker config.json")
}

func TestJoinNamesAServiceAccountForTheIndexAndEveryRelease(t *testing.T) {
	f := newFleet(t)
	f.cluster("one", "")
	f.issue("one", nil)
	mustLack(t, f.ok("", "cluster join one"), "serviceAccountName")
	// YAML would read this name as a boolean if it were not quoted.
	mustHave(t, f.ok("", "cluster join one --service-account on"), "\n  serviceAccountName: \"on\"\n", "\n        serviceAccountName: \"on\"\n")
	for _, name := range []string{"flux-system/tender", "system:serviceaccount:flux-system:tender", "Tender"} {
		f.refuses("", "cluster join one --service-account "+name, "--service-account takes the name of a ServiceAccount", name)
	}
}
