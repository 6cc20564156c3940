package delivery_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestSecretRefsFollowTheirSecrets(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Logging.Verbosity = 10 })
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Fleet, Name: "pay-store"}, StringData: map[string]string{"value": "first-s3cret"}}
	f.Hub.MustCreate(t, secret)
	m, so := f.join("store"), f.sync("pos", "", build.Copying("pay-${cluster.name}", "pay"))
	encoded := func(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }
	label := func(value string) {
		f.Hub.MergePatch(t, secret, fmt.Sprintf(`{"metadata":{"labels":{%q:%s}}}`, fleetv1.SyncableLabel, value))
	}

	f.wait(so, fleetv1.ReadyCondition, no, fleetv1.HeldReason, "pay-store with the label")
	m.converge("")
	label(`"true"`)
	m.converge("pay=" + encoded("first-s3cret"))
	f.Hub.MergePatch(t, secret, `{"stringData":{"value":"second-s3cret"}}`)
	m.converge("pay=" + encoded("second-s3cret"))
	label("null")
	m.waitReleases("pos:Held")
	m.keeps("pay=" + encoded("second-s3cret"))

	shown := f.Log() + f.Hub.Kubectl(t, "", "get", "tender,events", "-n", f.Fleet, "-o", "yaml").OK(t)
	for _, value := range []string{"s3cret", encoded("first-s3cret"), encoded("second-s3cret"), m.Password, encoded(m.Password)} {
		if strings.Contains(shown, value) {
			t.Errorf("%s is in the log or a status", value)
		}
	}
}
