package flux_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/harness"
)

func TestCraneAndFluxReadTheEndpoint(t *testing.T) {
	crane, fluxCLI := harness.Tool(t, "crane", "crane"), harness.Tool(t, "flux-cli", "flux")
	f := steadyFleet(t)
	// The test registers its own Cluster, so that other tests do not change the index while it is read.
	reader := f.register(t, "reader", nil)
	f.sync(t, "read", note("read", "by any client"), "--cluster", "reader")
	reader.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleasePending)
	reader.waitState(t, "read", fleetv1.ReleasePending)
	cluster := reader.cluster()
	harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))

	credentials := reader.waitCredentials(t, func(join.Credentials) bool { return true })
	dir, repository := t.TempDir(), credentials.IndexRepository()
	env := []string{"DOCKER_CONFIG=" + dir, "SSL_CERT_FILE=" + harness.WriteFile(t, dir, "ca.crt", credentials.CA), "KUBECONFIG=" + f.Hub.Kubeconfig}

	if out := harness.Run(t, env, "", crane, "digest", repository); out.Code == 0 {
		t.Errorf("crane read the index with no login: %+v", out)
	}
	harness.Run(t, env, credentials.Password, crane, "auth", "login", f.Config.Delivery.BindAddress,
		"--username", credentials.Username, "--password-stdin").OK(t)
	for command, want := range map[string]string{
		"digest": cluster.Status.Delivery.Digest, "ls": flux.IndexTag, "manifest": flux.LayerMediaType, "export": "name: tender-read",
	} {
		if got := harness.Run(t, env, "", crane, command, repository).OK(t); !strings.Contains(got, want) {
			t.Errorf("crane %s: want %q in %q", command, want, got)
		}
	}

	release := cluster.Status.Delivery.Releases[len(cluster.Status.Delivery.Releases)-1]
	for reference, want := range map[string]string{":" + flux.IndexTag: release.Revision, "@" + release.Revision: "by any client"} {
		output := t.TempDir()
		harness.Run(t, env, "", fluxCLI, "pull", "artifact", "oci://"+repository+reference, "--output", output,
			"--creds", fmt.Sprintf("%s:%s", credentials.Username, credentials.Password)).OK(t)
		objects, err := os.ReadFile(filepath.Join(output, "objects.yaml"))
		if harness.Must(t, err); !strings.Contains(string(objects), want) {
			t.Errorf("flux pull artifact %s: want %q in:\n%s", reference, want, objects)
		}
	}
}
