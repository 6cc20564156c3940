package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configapi "github.com/tenderfleet/tender/apis/config"
	"github.com/tenderfleet/tender/apis/config/v1alpha1"
)

// oldest is a version before v1alpha1: a type and one conversion, which knows only its successor.
type oldest struct {
	Namespace string          `json:"namespace"`
	Resync    metav1.Duration `json:"resync"`
}

func (o *oldest) Upgrade(report *configapi.Report) any {
	report.Moved("namespace", "cacheNamespace")
	report.Moved("resync", "syncPeriod")
	return &v1alpha1.ControllerManagerConfiguration{CacheNamespace: o.Namespace, SyncPeriod: o.Resync}
}

func TestAVersionReachesTheNewestThroughItsSuccessors(t *testing.T) {
	src, err := parseSource([]byte("namespace: stores\nresync: 1ms\n"))
	if err != nil {
		t.Fatal(err)
	}
	r := &partialResult{problemList: newProblemList(src)}
	cfg := r.upgrade(version{empty: func() configapi.Older { return &oldest{} }})
	if diff := cmp.Diff([]string{"stores"}, cfg.Cache.Namespaces); diff != "" {
		t.Error(diff)
	}
	r.document = Loader{}.documentOf(cfg, r.problemList)
	_, err = r.finish()
	if want := "line 2: resync: as cache.syncPeriod: must be at least 1s, not 1ms"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
