package logging_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/logging"
)

// highest returns the highest level at which a line is written.
func highest(out *bytes.Buffer, log logr.Logger, values ...any) int {
	out.Reset()
	for level := range 11 {
		log.V(level).Info("line", values...)
	}
	return strings.Count(out.String(), "\n") - 1
}

func TestLevelsFollowControllerAndCluster(t *testing.T) {
	later := time.Now().Add(time.Hour)
	// The levels of: the root, controller cluster, its Cluster a/b, controller delivery, and its line that names a/b.
	for name, test := range map[string]struct {
		settings configv1.Logging
		raise    configstatus.Raise
		want     []int
	}{
		"default":    {want: []int{0, 0, 0, 0, 0}},
		"everything": {settings: configv1.Logging{Verbosity: 3}, want: []int{3, 3, 3, 3, 3}},
		"controllers, both ways": {settings: configv1.Logging{Verbosity: 2, Controllers: map[string]int32{"cluster": 5, "delivery": 0}},
			want: []int{2, 5, 5, 0, 0}},
		"raise everything":      {raise: configstatus.Raise{Verbosity: 10, Until: later}, want: []int{10, 10, 10, 10, 10}},
		"raise a controller":    {raise: configstatus.Raise{Verbosity: 4, Controller: "cluster", Until: later}, want: []int{0, 4, 4, 0, 0}},
		"raise a Cluster":       {raise: configstatus.Raise{Verbosity: 4, Cluster: "a/b", Until: later}, want: []int{0, 0, 4, 0, 4}},
		"raise another Cluster": {raise: configstatus.Raise{Verbosity: 4, Cluster: "a/c", Until: later}, want: []int{0, 0, 0, 0, 0}},
		"raise both":            {raise: configstatus.Raise{Verbosity: 4, Controller: "delivery", Cluster: "a/b", Until: later}, want: []int{0, 0, 0, 0, 4}},
		"a raise never lowers":  {settings: configv1.Logging{Verbosity: 3}, raise: configstatus.Raise{Verbosity: 1, Until: later}, want: []int{3, 3, 3, 3, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			log := logging.New(&out)
			root := log.Logger()
			cluster, delivery := root.WithValues("controller", "cluster"), root.WithValues("controller", "delivery")
			reconcile := cluster.WithValues("cluster", "a/b").WithName("plugin")
			log.Configure(test.settings)
			log.SetRaises([]configstatus.Raise{test.raise})
			got := []int{
				highest(&out, root), highest(&out, cluster), highest(&out, reconcile), highest(&out, delivery),
				highest(&out, delivery, "cluster", types.NamespacedName{Namespace: "a", Name: "b"}),
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestARaiseEndsOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := logging.New(&out)
		log.SetRaises([]configstatus.Raise{{Verbosity: 4, Until: time.Now().Add(time.Hour)}})
		<-time.After(time.Hour - time.Nanosecond)
		before := highest(&out, log.Logger())
		<-time.After(time.Nanosecond)
		if after := highest(&out, log.Logger()); before != 4 || after != 0 {
			t.Errorf("the level is %d just before the end and %d at it, want 4 and 0", before, after)
		}
	})
}

func TestKlogFollowsTheLevel(t *testing.T) {
	var out bytes.Buffer
	log := logging.New(&out)
	log.Install()
	for _, verbosity := range []int32{0, 4, 0} {
		out.Reset()
		log.Configure(configv1.Logging{Verbosity: verbosity})
		klog.V(4).Infof("global")
		klog.FromContext(t.Context()).V(4).Info("contextual")
		if got, want := strings.Count(out.String(), "\n"), int(verbosity/2); got != want {
			t.Errorf("at verbosity %d klog wrote %d lines, want %d:\n%s", verbosity, got, want, &out)
		}
	}
}

func TestTheStandardLogIsAtVerbosityOne(t *testing.T) {
	var out bytes.Buffer
	log := logging.New(&out)
	log.Install()
	stdlog.Print("quiet")
	log.Configure(configv1.Logging{Verbosity: 1})
	stdlog.Print("handshake")
	if got := out.String(); strings.Contains(got, "quiet") || !strings.Contains(got, `"msg":"handshake"`) {
		t.Errorf("got %s", got)
	}
}

func TestTheFormatChangesForOldLoggers(t *testing.T) {
	var out bytes.Buffer
	log := logging.New(&out)
	logger := log.Logger().WithName("a").WithName("b").WithValues("cluster", "x/y", "n", 1)
	logger.Error(errors.New("boom"), "Failed", "cluster", "x/y")
	type line struct {
		Level, Logger, Msg, Cluster, Error string
		N                                  int
	}
	var got line
	if err := json.Unmarshal(out.Bytes(), &got); err != nil || got != (line{"error", "a.b", "Failed", "x/y", "boom", 1}) ||
		strings.Count(out.String(), "x/y") != 1 {
		t.Errorf("got %s (%v)", &out, err)
	}

	out.Reset()
	log.Configure(configv1.Logging{Format: "text"})
	logger.Info("Done")
	if !strings.Contains(out.String(), "\tinfo\ta.b\tDone\t") {
		t.Errorf("got %q", &out)
	}
}

func TestASecretsDataIsNeverWritten(t *testing.T) {
	var out bytes.Buffer
	log := logging.New(&out)
	log.Configure(configv1.Logging{Verbosity: 10})
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "b"}, StringData: map[string]string{"password": "hunter2"}}
	log.Logger().WithValues("secret", secret).Info("Copied", "to", secret)
	log.Logger().V(8).Info("Response Body", "body", "hunter2")
	if strings.Contains(out.String(), "hunter2") || strings.Count(out.String(), `"a/b"`) != 2 {
		t.Errorf("got %s", &out)
	}
}

func TestCancelledWorkIsNoError(t *testing.T) {
	var out bytes.Buffer
	logging.New(&out).Logger().Error(fmt.Errorf("writing: %w", context.Canceled), "Reconciler error")
	if out.Len() > 0 {
		t.Errorf("got %s", &out)
	}
}

func BenchmarkLoggerOfAReconcile(b *testing.B) {
	root := logging.New(io.Discard).Logger().WithValues("controller", "cluster")
	for b.Loop() {
		log := root.WithValues("cluster", "stores/store-0042").WithValues("reconcileID", "0")
		log.V(5).Info("Reconciling")
	}
}
