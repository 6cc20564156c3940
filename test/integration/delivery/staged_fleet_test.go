package delivery_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// Strategies that several tests use.
const (
	labFirst = `{stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}]}`
	// labSoaks stays in its first stage for longer than any test runs.
	labSoaks = `{stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}, soak: 1h}]}`
	frozen   = `{freezes: [{from: "2000-01-01", until: "2999-12-31"}]}`
)

// shops is a fleet whose clusters all run v1 of the SyncedObject pos, at its first revision.
type shops struct {
	*fleet
	pos     *fleetv1.SyncedObject
	members map[string]*member
	// online are the clusters that poll, in order.
	online []string
}

func version(value string) string { return build.ConfigMaps(value, "pos") }

// openShops joins a cluster for each name. Those whose name starts with lab have the label ring=lab, and the others ring=shop.
func openShops(t *testing.T, names string, options ...build.Option) *shops {
	t.Helper()
	return openShopsOn(t, suite.Hub(), names, options...)
}

func openShopsOn(t *testing.T, hub *harness.APIServer, names string, options ...build.Option) *shops {
	t.Helper()
	s := &shops{fleet: start(t, hub), members: map[string]*member{}}
	for name := range strings.FieldsSeq(names) {
		s.add(name)
	}
	s.pos = s.sync("pos", version("v1"), options...)
	s.waitUntil(func() error {
		if s.pos.Status.Clusters.Applied != int32(len(s.online)) || s.pos.Status.Rollout == nil {
			return fmt.Errorf("pos has the status %+v", s.pos.Status)
		}
		return nil
	})
	s.waitSettled()
	return s
}

// waitSettled polls until the revision that pos was last seen to have is stable, and the status of each online cluster shows it.
// An edit or a restart that came sooner could leave the hub with no record that the revision has run.
func (s *shops) waitSettled() {
	s.t.Helper()
	number := s.pos.Status.Rollout.Revision
	key := client.ObjectKey{Namespace: s.Fleet, Name: fleetv1.RevisionName(s.pos.Name, number)}
	s.waitUntil(func() error {
		var revision fleetv1.SyncedObjectRevision
		if err := s.Hub.Get(s.t.Context(), key, &revision); err != nil {
			return err
		}
		return errorUnless(s.pos.Status.Rollout.Stable == number && revision.Outcome() == fleetv1.RolloutComplete, describeStatus(s.pos))
	})
	for _, name := range s.online {
		s.waitRunning(name, number)
	}
}

func (s *shops) add(name string) {
	s.t.Helper()
	ring := "ring=shop"
	if strings.HasPrefix(name, "lab") {
		ring = "ring=lab"
	}
	s.members[name], s.online = s.join(name, ring, "tier=edge"), append(s.online, name)
}

func (s *shops) setOffline(names ...string) {
	s.online = slices.DeleteFunc(s.online, func(name string) bool { return slices.Contains(names, name) })
}

func (s *shops) strategy(name string) *fleetv1.RolloutStrategy {
	return &fleetv1.RolloutStrategy{ObjectMeta: metav1.ObjectMeta{Namespace: s.Fleet, Name: name}}
}

// setStrategy creates or replaces the namespace's default strategy.
func (s *shops) setStrategy(spec string) {
	s.t.Helper()
	strategy := s.strategy(fleetv1.DefaultRolloutStrategy)
	exists := s.Hub.Get(s.t.Context(), client.ObjectKeyFromObject(strategy), strategy) == nil
	strategy.Spec = fleetv1.RolloutStrategySpec{}
	harness.Must(s.t, yaml.UnmarshalStrict([]byte(spec), &strategy.Spec))
	if exists {
		harness.Must(s.t, s.Hub.Update(s.t.Context(), strategy))
	} else {
		s.Hub.MustCreate(s.t, strategy)
	}
}

// poll has each online cluster poll once, and reads pos again. A poll may fail, as it does while the manager starts.
func (s *shops) poll() error {
	var failed error
	for _, name := range s.online {
		failed = errors.Join(failed, s.members[name].Poll())
	}
	pos := &fleetv1.SyncedObject{}
	harness.Must(s.t, s.Hub.Get(s.t.Context(), client.ObjectKeyFromObject(s.pos), pos))
	s.pos = pos
	return failed
}

func (s *shops) waitUntil(check func() error) {
	s.t.Helper()
	harness.Eventually(s.t, func() error { return errors.Join(s.poll(), check()) })
}

// running lists what each online cluster has, as "lab=v2 shop=v1".
func (s *shops) running() string {
	var words []string
	for _, name := range s.online {
		words = append(words, name+"="+strings.TrimPrefix(s.members[name].holds(), "pos="))
	}
	return strings.Join(words, " ")
}

func (s *shops) checkRunning(want string) error {
	if got := s.running(); got != want {
		return fmt.Errorf("the clusters run %q, want %q; pos has %s", got, want, describeStatus(s.pos))
	}
	return nil
}

func describeStatus(so *fleetv1.SyncedObject) string {
	text, _ := json.Marshal(so.Status)
	return string(text)
}

// waitRollout polls until the RolledOut condition of the current spec has a reason, and a message with the text, and the clusters run what is wanted.
func (s *shops) waitRollout(reason, text, running string) {
	s.t.Helper()
	s.waitUntil(func() error {
		c := meta.FindStatusCondition(s.pos.Status.Conditions, fleetv1.RolledOutCondition)
		if c == nil || c.ObservedGeneration != s.pos.Generation || c.Reason != reason || !strings.Contains(c.Message, text) {
			return fmt.Errorf("want %s and %q; pos has %s", reason, text, describeStatus(s.pos))
		}
		return s.checkRunning(running)
	})
}

// staysAt checks that the clusters go on running the same for longer than the controllers take to act.
func (s *shops) staysAt(running string) {
	s.t.Helper()
	s.waitUntil(func() error { return nil })
	harness.Consistently(s.t, 1500*time.Millisecond, func() error {
		_ = s.poll()
		return s.checkRunning(running)
	})
}

// waitRelease polls until a cluster's status has pos in a state, with the text in its message.
func (s *shops) waitRelease(name string, state fleetv1.ReleaseState, text string) (release fleetv1.ReleaseStatus) {
	s.t.Helper()
	s.waitUntil(func() error {
		cluster := &fleetv1.Cluster{}
		harness.Must(s.t, s.Hub.Get(s.t.Context(), client.ObjectKeyFromObject(s.members[name].object), cluster))
		s.members[name].object = cluster
		for _, release = range cluster.Status.Delivery.Releases {
			if release.Name == "pos" && release.State == state && strings.Contains(release.Message, text) {
				return nil
			}
		}
		return fmt.Errorf("%s has %+v, want %s and %q", name, cluster.Status.Delivery.Releases, state, text)
	})
	return release
}

// waitRunning polls until a cluster's status says that it runs a revision of pos.
func (s *shops) waitRunning(name string, number int32) {
	s.t.Helper()
	s.waitUntil(func() error {
		cluster := &fleetv1.Cluster{}
		harness.Must(s.t, s.Hub.Get(s.t.Context(), client.ObjectKeyFromObject(s.members[name].object), cluster))
		if releases := cluster.Status.Delivery.Releases; len(releases) != 1 || releases[0].Running != number {
			return fmt.Errorf("%s has %+v, want it to run revision %d", name, releases, number)
		}
		return nil
	})
}

// reportAgain has each online cluster repeat its reports, as Flux does every ten minutes.
func (s *shops) reportAgain() {
	s.t.Helper()
	for _, name := range s.online {
		harness.Eventually(s.t, s.members[name].TakeIndex) // That says which reports the hub wants.
		harness.Eventually(s.t, s.members[name].Repeat)
	}
}

// request steers the rollout that pos was last seen to have.
func (s *shops) request(action fleetv1.RolloutAction) *fleetv1.RolloutRequest {
	s.t.Helper()
	return s.Hub.Steer(s.t, s.pos, action)
}

// waitRevisions waits until the revisions of the namespace are these, each as name:outcome.
func (s *shops) waitRevisions(want string) {
	s.t.Helper()
	s.waitUntil(func() error {
		var list fleetv1.SyncedObjectRevisionList
		harness.Must(s.t, s.Hub.List(s.t.Context(), &list, client.InNamespace(s.Fleet)))
		var words []string
		for _, revision := range list.Items {
			words = append(words, revision.Name+":"+string(revision.Outcome()))
		}
		if got := strings.Join(words, " "); got != want {
			return fmt.Errorf("the revisions are %q, want %q", got, want)
		}
		return nil
	})
}

// restart kills the manager and starts it again. With loseStatuses, it comes back as after a restore.
func (s *shops) restart(loseStatuses bool) {
	s.t.Helper()
	s.Kill()
	if loseStatuses {
		objects := []client.Object{s.pos}
		for _, m := range s.members {
			objects = append(objects, m.object)
		}
		for _, object := range objects {
			harness.Must(s.t, s.Hub.Status().Patch(s.t.Context(), object, client.RawPatch("application/merge-patch+json", []byte(`{"status":null}`))))
		}
	}
	s.Start(s.t)
}

// disconnect makes some clusters go silent, and waits until the hub has noticed. The others cannot be taken for silent however slow the test is.
func (s *shops) disconnect(names ...string) {
	s.t.Helper()
	s.setPollInterval(time.Second, names)
	s.setOffline(names...)
	s.setPollInterval(time.Hour, s.online)
	for _, name := range names {
		s.wait(s.members[name].object, fleetv1.ConnectedCondition, no, fleetv1.DisconnectedReason)
	}
}

// setPollInterval changes the interval, and has only the named clusters fetch it.
func (s *shops) setPollInterval(interval time.Duration, names []string) {
	s.t.Helper()
	s.EditAccepted(s.t, func(c *harness.Config) { c.Delivery.PollInterval.Duration = interval })
	harness.Eventually(s.t, func() (failed error) {
		for _, name := range names {
			m, cluster := s.members[name], &fleetv1.Cluster{}
			failed = errors.Join(failed, m.Poll(), s.Hub.Get(s.t.Context(), client.ObjectKeyFromObject(m.object), cluster))
			if got := cluster.Status.Delivery.PollInterval.Duration; got != interval {
				failed = errors.Join(failed, fmt.Errorf("%s polls every %s", name, got))
			}
		}
		return failed
	})
}
