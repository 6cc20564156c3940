package delivery_test

import (
	"errors"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// startWithLag starts a manager. While lag runs its function, the manager's watch of that resource delivers nothing.
func startWithLag(t *testing.T, resource string) (f *fleet, lag func(func())) {
	f = start(t, suite.Hub(), func(c *harness.Config) { c.Logging.Verbosity = 2 })
	return f, f.RestartWithLag(t, resource)
}

// keepsWhileTheHubWaits polls until the manager has seen a change and decided to wait for its cache.
func (m *member) keepsWhileTheHubWaits(want string, change func()) {
	m.t.Helper()
	logged := len(m.Log())
	change()
	harness.Eventually(m.t, func() error {
		if m.keeps(want); !strings.Contains(m.Log()[logged:], "until the cache has caught up") {
			return errors.New("the manager is not waiting for its cache")
		}
		return nil
	})
	m.keeps(want)
}

func TestARelabelWaitsForASuccessorThatTheCacheHasNotSeen(t *testing.T) {
	t.Parallel()
	f, lag := startWithLag(t, "syncedobjects")
	m := f.join("store", "ring=old")
	f.sync("pos", build.ConfigMaps("old", "a"), build.Selecting("ring=old"), build.Removing)
	other := f.sync("other", build.ConfigMaps("1", "b"), build.Removing)
	m.converge("a=old b=1")
	f.wait(other, fleetv1.AppliedCondition, yes, "") // It has its finalizer now.
	// This removal leaves an uncached read behind, which must not be used to confirm the next one.
	f.delete(other)
	m.converge("a=old")
	f.waitGone(other)
	m.Pruned = nil

	lag(func() {
		m.keepsWhileTheHubWaits("a=old", func() {
			f.sync("pos-next", build.ConfigMaps("new", "a"), build.Release("pos", 0), build.Selecting("ring=new"))
			f.Hub.MergePatch(t, m.object, `{"spec":{"values":{"edit":"1"}}}`)
			f.Hub.MergePatch(t, m.object, `{"metadata":{"labels":{"ring":"new"}}}`)
		})
	})
	m.converge("a=new")
	m.keeps("a=new")
}

func TestARemovalWaitsForARelabelOrAPauseThatTheCacheHasNotSeen(t *testing.T) {
	t.Parallel()
	f, lag := startWithLag(t, "clusters")
	m := f.join("store", "ring=old")
	old := f.sync("pos", build.ConfigMaps("old", "a", "b"), build.Selecting("ring=old"), build.Removing)
	next := f.sync("pos-next", build.ConfigMaps("new", "a", "b"), build.Release("pos", 0), build.Selecting("ring=new"))
	m.converge("a=old b=old")
	f.wait(old, fleetv1.AppliedCondition, yes, "")

	lag(func() {
		m.keepsWhileTheHubWaits("a=old b=old", func() {
			f.Hub.MergePatch(t, m.object, `{"metadata":{"labels":{"ring":"new"}}}`)
			f.delete(old)
		})
	})
	m.converge("a=new b=new")
	f.waitGone(old)

	lag(func() {
		m.keepsWhileTheHubWaits("a=new b=new", func() {
			f.Hub.MergePatch(t, m.object, `{"spec":{"paused":true}}`)
			f.edit(next, build.ConfigMaps("new", "a"))
		})
	})
	m.waitReleases("pos:Held")
	m.keeps("a=new b=new")
}

func TestARemovalWaitsForEveryOtherInputThatTheCacheHasNotSeen(t *testing.T) {
	t.Parallel()
	for resource, change := range map[string]string{
		"syncedobjects":         `patch syncedobject pos --subresource=status --type=merge -p {"status":{"rollout":{"phase":"Halted"}}}`,
		"syncedobjectrevisions": "delete syncedobjectrevision pos-1",
		"rolloutstrategies":     "delete rolloutstrategy unused",
	} {
		t.Run(resource, func(t *testing.T) {
			t.Parallel()
			f, lag := startWithLag(t, resource)
			f.Hub.Kubectl(t, unusedStrategy, "create", "-n", f.Fleet, "-f", "-").OK(t)
			m := f.join("store", "ring=old")
			so := f.sync("pos", build.ConfigMaps("1", "a"), build.Selecting("ring=old"), build.Removing)
			m.converge("a=1")
			f.wait(so, fleetv1.AppliedCondition, yes, "")
			f.wait(so, fleetv1.RolledOutCondition, yes, "")

			lag(func() {
				m.keepsWhileTheHubWaits("a=1", func() {
					f.Hub.Kubectl(t, "", append(strings.Fields(change), "-n", f.Fleet)...).OK(t)
					f.Hub.MergePatch(t, m.object, `{"metadata":{"labels":{"ring":"new"}}}`)
				})
			})
			m.converge("")
		})
	}
}

const unusedStrategy = `
apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata: {name: unused}
spec: {stages: [{name: all, upTo: 100%}]}
`
