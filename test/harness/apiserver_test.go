package harness_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/test/harness"
)

// These are the first API servers of the process, so the race detector also checks the harness's one-time setup.
func TestAPIServersStartAtOnceAndShareNothing(t *testing.T) {
	for _, name := range []string{"north", "south"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := harness.StartAPIServer(t, harness.APIServerOptions{})
			server.MustCreate(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "only-once"}})
		})
	}
}
