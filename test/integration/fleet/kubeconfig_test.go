package fleet_test

import (
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestKubeconfigPrintsOneAsItIsAndMergesMany(t *testing.T) {
	f := newFleet(t)
	// Both call their cluster, user and context by the same name.
	files := map[string]string{"admin": f.Kubeconfig, "account": f.ServiceAccountKubeconfig(t, "tender-system", "tender")}
	for name, file := range files {
		text, err := os.ReadFile(file)
		harness.Must(t, err)
		f.cluster(name, "")
		f.MustCreate(t, &corev1.Secret{ObjectMeta: f.meta(fleetv1.KubeconfigSecretName(name)), Data: map[string][]byte{fleetv1.KubeconfigKey: text}})
		if got := f.ok("", "cluster kubeconfig "+name); got != string(text) {
			t.Errorf("%s:\n%s", name, got)
		}
	}
	waiting := f.cluster("waiting", "")
	waiting.Status.Conditions = []metav1.Condition{condition(waiting, fleetv1.KubeconfigReadyCondition, false, "set spec.controlPlaneEndpoint")}
	harness.Must(t, f.Status().Update(t.Context(), waiting))
	f.cluster("garbled", "")
	f.MustCreate(t, &corev1.Secret{ObjectMeta: f.meta("garbled-kubeconfig"), StringData: map[string]string{fleetv1.KubeconfigKey: "\x1b[2J"}})

	out := f.refuses("", "cluster kubeconfig --all", "waiting has no kubeconfig: set spec.controlPlaneEndpoint", `garbled has no kubeconfig: the key "value"`)
	merged := harness.WriteFile(t, t.TempDir(), "kubeconfig", []byte(out.Stdout))
	for context, user := range map[string]string{"admin": "system:masters", "account": "system:serviceaccount:tender-system:tender"} {
		mustHave(t, f.Kubectl(t, "", "--kubeconfig", merged, "--context", context, "auth", "whoami").OK(t), user)
	}
}
