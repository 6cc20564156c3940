package serve

import (
	"fmt"
	"runtime"
	"testing"
	"time"
	"weak"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
)

type storeTest struct {
	*testing.T
	Store
	now       time.Time
	artifacts []weak.Pointer[artifact.Artifact]
}

var cluster = types.NamespacedName{Namespace: "stores", Name: "store-1"}

func newStore(t *testing.T) *storeTest {
	s := &storeTest{T: t}
	s.Now = func() time.Time { return s.now }
	return s
}

func (s *storeTest) edit(n int, applied ...string) {
	release := &artifact.Artifact{Digest: fmt.Sprint("release-", n)}
	s.artifacts = append(s.artifacts, weak.Make(release))
	publication := artifact.Publication{Index: &artifact.Artifact{Digest: fmt.Sprint("index-", n)}, Releases: []*artifact.Artifact{release}, Applied: applied}
	if err := s.Publish(s.Context(), cluster, publication); err != nil {
		s.Fatal(err)
	}
}

func (s *storeTest) expect(readable bool, digests ...string) {
	s.Helper()
	for _, digest := range digests {
		if artifact, _ := s.lookup(cluster, digest); (artifact != nil) != readable {
			s.Errorf("%s: readable is %t", digest, !readable)
		}
	}
}

func TestAReplacedIndexCanBePulledForAWhile(t *testing.T) {
	s := newStore(t)
	s.edit(1)
	s.poll(cluster)
	s.edit(2)
	s.edit(3)
	s.expect(true, "index-1", "release-1", "index-3", "release-3")
	s.expect(false, "index-2", "release-2")
	s.now = s.now.Add(replacedLifetime)
	s.expect(false, "index-1", "release-1")
}

func TestWhatWasLastAppliedCanBePulledUntilItIsNot(t *testing.T) {
	s := newStore(t)
	s.edit(1)
	s.edit(2, "release-1")
	s.now = s.now.Add(24 * time.Hour)
	s.edit(3, "release-1")
	s.expect(true, "release-1")
	s.edit(4, "release-3")
	s.expect(false, "release-1")
}

func TestAHundredEditsDoNotPileUp(t *testing.T) {
	s := newStore(t)
	for n := range 100 {
		s.edit(n, "release-0")
		s.poll(cluster)
	}
	runtime.GC()
	var held []string
	for _, pointer := range s.artifacts {
		if artifact := pointer.Value(); artifact != nil {
			held = append(held, artifact.Digest)
		}
	}
	if got := fmt.Sprint(held); got != "[release-0 release-98 release-99]" {
		t.Errorf("the store holds %s", got)
	}
	runtime.KeepAlive(s)
}
