package render_test

import (
	"fmt"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

// hashInputs are what a workload's hash may depend on.
type hashInputs struct{ used, unused, secret, key string }

// configHash returns the annotation of a workload, or "". The release has the ConfigMaps used and unused, and copies the Secret pay.
func configHash(t *testing.T, workload string, in hashInputs) string {
	t.Helper()
	source := fixture.Parse(workload+"\n"+build.ConfigMaps("${cluster.values.used}", "used")+build.ConfigMaps(in.unused, "unused"),
		build.Substituting, build.Copying("pay", "pay"), func(so *fleetv1.SyncedObject) { so.Spec.RestartOnChange = true })
	objects, _, err := source.Render(build.Cluster("stores", "store-1", "used="+in.used), func(name string) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
			Data:       map[string][]byte{"key": []byte(in.secret)},
		}
	}, []byte(in.key))
	if err != nil {
		t.Fatal(source.Err, err)
	}
	for _, object := range objects {
		if hash := regexp.MustCompile(`config-hash":"(\w+)"`).FindSubmatch(object.JSON); hash != nil {
			return string(hash[1])
		}
	}
	return ""
}

func TestAWorkloadRestartsOnlyForWhatItUses(t *testing.T) {
	const (
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: pos}, spec: {template: {spec: %s}}}"
		cronJob    = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: pos}, spec: {jobTemplate: {spec: {template: {spec: %s}}}}}"
		job        = "{apiVersion: batch/v1, kind: Job, metadata: {name: pos}, spec: {template: {spec: %s}}}"
		mounts     = "{containers: [{name: a}], volumes: [{name: a, configMap: {name: used}}]}"
	)
	for _, c := range []struct{ kind, pod, want string }{
		{deployment, mounts, "used key "},
		{cronJob, mounts, "used key "},
		{deployment, "{containers: [{name: a, envFrom: [{secretRef: {name: pay}}]}]}", "secret key "},
		{deployment, "{containers: [], initContainers: [{env: [{valueFrom: {configMapKeyRef: {name: used}}}]}]}", "used key "},
		{deployment, "{containers: [], volumes: [{projected: {sources: [{secret: {name: pay}}, {configMap: {name: used}}]}}]}", "used secret key "},
		{deployment, "{containers: [{name: a, envFrom: [{configMapRef: {name: elsewhere}}]}]}", ""},
		{job, mounts, ""}, // A Job's template is immutable.
	} {
		workload, got := fmt.Sprintf(c.kind, c.pod), ""
		before := configHash(t, workload, hashInputs{"1", "1", "1", "1"})
		for _, change := range []struct {
			name string
			hashInputs
		}{
			{"used", hashInputs{"2", "1", "1", "1"}}, {"unused", hashInputs{"1", "2", "1", "1"}},
			{"secret", hashInputs{"1", "1", "2", "1"}}, {"key", hashInputs{"1", "1", "1", "2"}},
		} {
			if configHash(t, workload, change.hashInputs) != before {
				got += change.name + " "
			}
		}
		if got != c.want {
			t.Errorf("%s: the hash follows %q, want %q", workload, got, c.want)
		}
	}
}
