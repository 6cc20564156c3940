package delivery_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// Before it publishes an edit, the manager reads the namespace. The test delays that read, so that clusters poll while all are in the queue.
func TestClustersThatPollDuringAnEditGetTheirIndexFirst(t *testing.T) {
	t.Parallel()
	const size = 20
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Logging.Verbosity, c.Controllers.Delivery.Concurrency = 1, 1 })
	so := f.sync("pos", build.ConfigMaps("1", "a"))
	var (
		delay sync.RWMutex
		reads atomic.Int32
	)
	f.Stop()
	f.Intercept(t, func(forward http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, "/namespaces/"+f.Fleet) {
				reads.Add(1)
				w = harness.DelayedResponse{ResponseWriter: w, Delay: &delay}
			}
			forward.ServeHTTP(w, request)
		})
	})
	f.Start(t)
	f.AwaitControllers(t)
	members := make([]*member, size)
	for i := range members {
		members[i] = f.join(fmt.Sprint("store-", i))
		members[i].converge("a=1")
	}
	f.wait(so, fleetv1.AppliedCondition, yes, "", fmt.Sprintf("applied on %[1]d of %[1]d", size))

	polling, logged, version := []*member{members[13], members[7]}, 0, 1
	pollDuringAnEdit := func() {
		delay.Lock()
		defer delay.Unlock()
		readsBefore := reads.Load()
		f.edit(so, build.ConfigMaps(fmt.Sprint(version+1), "a"))
		harness.Eventually(t, func() error {
			return errorUnless(reads.Load() > readsBefore, "the manager has not begun to publish the edit")
		})
		for _, m := range polling {
			m.keeps(fmt.Sprint("a=", version))
		}
		version++
	}
	// A poll goes first only within ten seconds of the edit, so a round that took longer shows nothing and is repeated.
	harness.Eventually(t, func() error {
		for _, m := range members {
			m.converge(fmt.Sprint("a=", version))
			m.settle()
		}
		began := time.Now()
		logged = len(f.Log())
		pollDuringAnEdit()
		return errorUnless(time.Since(began) < 10*time.Second, "the polls came too long after the edit")
	})

	var published []string
	harness.Eventually(t, func() error {
		if published = regexp.MustCompile(`.*Published a new index.*`).FindAllString(f.Log()[logged:], -1); len(published) < size {
			return fmt.Errorf("%d indexes are published", len(published))
		}
		return nil
	})
	// One cluster was being planned already.
	first := strings.Join(published[:len(polling)+1], "\n")
	for _, m := range polling {
		if !strings.Contains(first, `"`+m.Username+`"`) {
			t.Errorf("%s polled, and is not among the first:\n%s", m.Username, first)
		}
		m.keeps(fmt.Sprint("a=", version))
	}
}
