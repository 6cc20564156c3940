package flux_test

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestARenderedChartArrivesWithTheClustersValuesAndItsHookRunsAgainWhenItChanges(t *testing.T) {
	f := steadyFleet(t)
	sync := func(migration string) (job batchv1.Job) {
		f.Hub.TenderctlWith(t, harness.HelmEnv(t), "", "sync", "till", "-n", f.Fleet, "--cluster", "south", "--chart", harness.SampleChart(), "--render",
			"--set", "password=for-${cluster.name}", "--set-string", "migration="+migration, "--substitute",
			"--target-namespace", "tills", "--create-namespace", "--health-check=false", "--wait").OK(t)
		harness.Must(t, f.south.Get(t.Context(), client.ObjectKey{Namespace: "tills", Name: "till-migrate"}, &job))
		return job
	}
	first := sync("1")
	var secret corev1.Secret
	harness.Must(t, f.south.Get(t.Context(), client.ObjectKey{Namespace: "tills", Name: "till"}, &secret))
	if password := string(secret.Data["password"]); password != "for-south" {
		t.Errorf("the password is %q", password)
	}
	if jobs := f.south.Kubectl(t, "", "get", "jobs,pods", "-n", "tills", "-o", "name").OK(t); jobs != "job.batch/till-migrate\n" {
		t.Errorf("the cluster has:\n%s", jobs)
	}
	if second := sync("2"); second.UID == first.UID {
		t.Error("the changed hook was not created again")
	}

	f.sync(t, "till", note("no-chart", "1"), "--wait")
	f.tenderctl(t, "", "rollout", "undo", "till", "--wait").OK(t)
	history := f.tenderctl(t, "", "rollout", "history", "till").OK(t)
	if strings.Count(history, "till 1.2.3") != 3 {
		t.Errorf("revisions 1, 2 and 4 must name the chart:\n%s", history)
	}
}

func TestDriftIsRepairedAtTheReleasesIntervalAndShown(t *testing.T) {
	f := steadyFleet(t)
	f.sync(t, "drifting", note("drifting", "as written"), "--cluster", "north", "--repair-interval", "10s", "--wait")
	drift := func() *fleetv1.Drift {
		cluster := f.north.cluster()
		harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
		for _, release := range cluster.Status.Delivery.Releases {
			if release.Name == "drifting" {
				return release.LastDrift
			}
		}
		return nil
	}
	if early := drift(); early != nil {
		t.Fatalf("the first apply counts as drift: %+v", early)
	}
	f.north.waitSettled(t, "drifting")
	f.north.MergePatch(t, noteObject("drifting"), `{"data": {"text": "by hand"}}`)
	f.north.waitNote(t, "drifting", "as written")
	harness.Eventually(t, func() error {
		if got := drift(); got == nil || strings.Join(got.Objects, " ") != "ConfigMap/default/drifting" {
			return fmt.Errorf("the last drift is %+v", got)
		}
		return nil
	})
	f.unsync(t, "drifting")
}
