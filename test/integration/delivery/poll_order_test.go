package delivery_test

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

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
				w = delayedResponse{w, &delay}
			}
			forward.ServeHTTP(w, request)
		})
	})
	f.Start(t)
	members := make([]*member, size)
	for i := range members {
		members[i] = f.join(fmt.Sprint("store-", i))
		members[i].converge("a=1")
	}
	f.wait(so, fleetv1.AppliedCondition, yes, "", fmt.Sprintf("applied on %[1]d of %[1]d", size))

	polling, logged, readsBefore := []*member{members[13], members[7]}, len(f.Log()), reads.Load()
	func() {
		delay.Lock()
		defer delay.Unlock()
		f.edit(so, build.ConfigMaps("2", "a"))
		harness.Eventually(t, func() error {
			if reads.Load() == readsBefore {
				return errors.New("the manager has not begun to publish the edit")
			}
			return nil
		})
		for _, m := range polling {
			m.keeps("a=1")
		}
	}()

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
		m.keeps("a=2")
	}
}
