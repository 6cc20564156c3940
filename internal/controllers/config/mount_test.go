package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

func TestABusyReplicaDoesNotBlameAFileThatHasFollowed(t *testing.T) {
	configMap := &corev1.ConfigMap{Data: map[string]string{manifests.ConfigKey: "new"}}
	replica := configstatus.Replica{InPod: true, File: configstatus.Digest([]byte("old"))}
	r, edited := &Reconciler{File: filepath.Join(t.TempDir(), manifests.ConfigKey)}, time.Now()
	r.lastEdit.observe(configMap, replica.InPod, edited)
	for text, behind := range map[string]bool{"old": true, "new": false} {
		if err := os.WriteFile(r.File, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if why := r.whyBehind(configMap, replica, edited.Add(mountRefreshTimeout)); (why != "") != behind {
			t.Errorf("with the %s text in the file, it says %q", text, why)
		}
	}
}
