package fleet_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// overtaken runs a command line, and calls other just before each of its first requests that write with a method.
func (f fleet) overtaken(stdin, line, method string, requests int32, other func()) harness.Output {
	f.t.Helper()
	transport, err := rest.TransportFor(f.Config)
	harness.Must(f.t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: f.Address})
	forward.Transport = transport
	var seen atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == method && !r.URL.Query().Has("dryRun") && seen.Add(1) <= requests {
			other()
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	out := f.run(stdin, line, "--server", proxy.URL)
	if seen.Load() < requests {
		f.t.Errorf("%s made %d requests with %s:\n%s", line, seen.Load(), method, out.Stderr)
	}
	return out
}

func (f fleet) mustBeOvertaken(stdin, line, method string, other func()) {
	f.t.Helper()
	out := f.overtaken(stdin, line, method, 1, other)
	if out.Code != 1 || !strings.Contains(out.Stderr, "someone else") {
		f.t.Errorf("%s, overtaken at %s: exit code %d:\n%s%s", line, method, out.Code, out.Stdout, out.Stderr)
	}
}

func TestOfTwoSyncsAtOnceOneFails(t *testing.T) {
	f := newFleet(t)
	sync := func(selector string) func() {
		return func() { f.ok(note("a", "1"), "sync pos -f - --selector "+selector) }
	}
	f.mustBeOvertaken(note("a", "1"), "sync pos -f - --all", http.MethodPost, sync("ring=lab"))
	f.mustBeOvertaken("", "sync pos --selector region=emea", http.MethodPatch, sync("size=large"))
	if got := fmt.Sprint(f.syncedObject("pos").Spec.ClusterSelector.MatchLabels); got != "map[size:large]" {
		t.Errorf("the selector is %s", got)
	}
	f.mustBeOvertaken("", "sync pos --all", http.MethodPatch, func() {
		f.kubectl("", "delete tso pos")
		sync("ring=lab")()
		sync("ring=shop")()
	})
}

func TestAnUnsyncDeletesOnlyWhatItRead(t *testing.T) {
	f := newFleet(t)
	f.ok(note("a", "1"), "sync pos -f - --all")
	for _, method := range []string{http.MethodPatch, http.MethodDelete} {
		f.mustBeOvertaken("", "unsync pos", method, func() { f.ok(note("a", method), "sync pos -f -") })
		if obj := f.syncedObject("pos"); obj.DeletionTimestamp != nil || obj.Spec.DeletionPolicy != fleetv1.DeletionPolicyOrphan {
			t.Fatalf("overtaken at %s, it left the policy %s, deleted at %v", method, obj.Spec.DeletionPolicy, obj.DeletionTimestamp)
		}
	}
}

func TestAnImportDoesNotOverwriteWhatItDidNotRead(t *testing.T) {
	f := newFleet(t)
	const file = "name,label:ring,value:tills\na,lab,2\n"
	f.mustBeOvertaken(file, "cluster import -", http.MethodPost, func() { f.cluster("a", "") })
	for _, patch := range []string{`{"metadata": {"labels": {"ring": "shop"}}}`, `{"spec": {"values": {"tills": "3"}}}`} {
		f.mustBeOvertaken(file, "cluster import -", http.MethodPatch, func() {
			f.MergePatch(t, &fleetv1.Cluster{ObjectMeta: f.meta("a")}, patch)
		})
	}
	f.wantClusters("a <none> map[ring:shop] map[tills:3]")
}

func TestAWriteOfTheStatusFailsNoCommand(t *testing.T) {
	f := newFleet(t)
	cluster := f.cluster("a", "")
	f.ok(note("a", "1"), "sync pos -f - --all")
	writeStatus := func() {
		obj := f.syncedObject("pos")
		obj.Status.Clusters.Applied++
		harness.Must(t, f.Status().Update(t.Context(), obj))
		f.report(cluster, true, release("pos", fleetv1.ReleaseFailed, obj.ResourceVersion))
	}
	const times = 8
	mustHave(t, f.overtaken(note("a", "2"), "sync pos -f -", http.MethodPatch, times, writeStatus).OK(t), "updated")
	mustHave(t, f.syncedObject("pos").Spec.Manifests, note("a", "2"))
	f.overtaken("", "unsync pos", http.MethodDelete, times, writeStatus).OK(t)
	f.overtaken("", "unsync pos", http.MethodPatch, times, writeStatus).OK(t)
	f.overtaken("name,label:ring\na,lab\n", "cluster import -", http.MethodPatch, times, writeStatus).OK(t)
	f.wantClusters("a <none> map[ring:lab] <none>")
}
