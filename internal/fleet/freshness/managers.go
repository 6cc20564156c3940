package freshness

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
)

const (
	timeout = 10 * time.Second

	mayNotFindManagers = "you may not read the manager's status: ask for the rights to list the ConfigMaps named " +
		configstatus.ConfigMap + ", and to get the manager's Lease"
)

// Checker reads the evidence from the hub, with the user's rights.
type Checker struct {
	core   coreclient.ConfigMapsGetter
	leases coordinationclient.LeasesGetter
	// usualNamespace is where it looks for a manager if the user may not look everywhere.
	usualNamespace string
	clock          *hubClock
}

// NewChecker returns a Checker for a hub, whose manager is probably in the given namespace.
func NewChecker(hub *rest.Config, usualNamespace string) (*Checker, error) {
	httpClient, err := rest.HTTPClientFor(hub)
	if err != nil {
		return nil, err
	}
	c := &Checker{usualNamespace: usualNamespace, clock: &hubClock{next: cmp.Or(httpClient.Transport, http.DefaultTransport)}}
	timed := &http.Client{Transport: c.clock, Timeout: httpClient.Timeout}
	if c.core, err = coreclient.NewForConfigAndClient(hub, timed); err != nil {
		return nil, err
	}
	c.leases, err = coordinationclient.NewForConfigAndClient(hub, timed)
	return c, err
}

// hubClock tells the time by the API server's answers. A Lease lasts for seconds, and the user's clock may be off by more.
type hubClock struct {
	next  http.RoundTripper
	ahead atomic.Int64
}

func (c *hubClock) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.ahead.Store(int64(time.Until(date)))
	}
	return response, nil
}

func (c *hubClock) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Manager is one installation of Tender.
type Manager struct {
	Namespace string
	// Config is what its controllers run on, or last ran on.
	Config *configv1.ControllerManagerConfiguration

	replicas []configstatus.Replica
}

// ManagerOf reads a manager's status. It reports false if the manager's controllers have never run.
func ManagerOf(namespace string, status configstatus.Status) (Manager, bool) {
	m := Manager{Namespace: namespace, replicas: status.Replicas()}
	releases := status.LastGoodReleases()
	for _, replica := range m.replicas {
		if replica.Leader {
			releases = append(releases, replica.Release)
		}
	}
	for _, release := range slices.Backward(releases) {
		if m.Config = decode(status.InForce(release)); m.Config != nil {
			return m, true
		}
	}
	return m, false
}

// decode returns nil for a text that is not in the current format. It is not strict, because the manager may be newer
// than tenderctl, or have other plugins.
func decode(text string) *configuration {
	config := configv1.Default()
	if text == "" || yaml.Unmarshal([]byte(text), config) != nil || config.APIVersion != configv1.GroupVersion.String() {
		return nil
	}
	return config
}

// Watches reports whether a namespace is among those that the manager is responsible for.
func (m Manager) Watches(namespace string) bool { return watches(m.Config, namespace) }

// TriesControllerSettings reports whether an edit of a controller's or a plugin's settings is on probation.
func (m Manager) TriesControllerSettings() bool {
	return slices.ContainsFunc(m.replicas, func(replica configstatus.Replica) bool {
		return replica.Verdict() == configstatus.Pending && slices.ContainsFunc(replica.Probation.Changed, func(field string) bool {
			return strings.HasPrefix(field, "controllers.") || strings.HasPrefix(field, "plugins")
		})
	})
}

func watches(config *configuration, namespace string) bool {
	return len(config.Cache.Namespaces) == 0 || slices.Contains(config.Cache.Namespaces, namespace)
}

// Managers returns those that the user may see, in order of namespace. all says that the hub has no others.
func (c *Checker) Managers(ctx context.Context) (managers []Manager, all bool, err error) {
	byName := metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, configstatus.ConfigMap).String(),
	}
	statuses, err := c.core.ConfigMaps(metav1.NamespaceAll).List(ctx, byName)
	all = err == nil
	if apierrors.IsForbidden(err) {
		statuses, err = c.core.ConfigMaps(c.usualNamespace).List(ctx, byName)
	}
	if apierrors.IsForbidden(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("reading the manager's status: %w", err)
	}
	for i := range statuses.Items {
		if m, ok := ManagerOf(statuses.Items[i].Namespace, configstatus.Of(&statuses.Items[i])); ok {
			managers = append(managers, m)
		}
	}
	slices.SortFunc(managers, func(a, b Manager) int { return cmp.Compare(a.Namespace, b.Namespace) })
	return managers, all, nil
}

// Running checks that a manager has a leader that is alive, and has started its controllers.
func (c *Checker) Running(ctx context.Context, m Manager) Report {
	down := func(since time.Time, what string) Report {
		return stale(ManagerDown, m.Namespace, since, "the manager in %s %s: see `kubectl describe pods -n %[1]s`", m.Namespace, what)
	}
	election := m.Config.LeaderElection
	switch {
	case !election.LeaderElect && len(m.replicas) == 0:
		return down(time.Time{}, "has stopped")
	case !election.LeaderElect:
		return Report{Unchecked: fmt.Sprintf("the manager in %s holds no Lease to show that it runs: "+
			"set leaderElection.leaderElect to true", m.Namespace)}
	}

	namespace := cmp.Or(election.ResourceNamespace, m.Namespace)
	lease, err := c.leases.Leases(namespace).Get(ctx, election.ResourceName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return down(time.Time{}, "holds no Lease")
	case apierrors.IsForbidden(err):
		return Report{Unchecked: fmt.Sprintf("you may not read the manager's Lease: ask for the right to get Lease %s/%s",
			namespace, election.ResourceName)}
	case err != nil:
		return Report{Unchecked: "reading the manager's Lease: " + err.Error()}
	}

	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	renewed := ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	started := func(replica configstatus.Replica) bool {
		return replica.Leader && strings.HasPrefix(holder, replica.Name+"_") && (replica.Serving || replica.State == configstatus.Applied)
	}
	switch {
	case holder == "":
		return down(renewed, "has stopped")
	case c.clock.now().After(renewed.Add(duration)):
		return down(renewed, "no longer renews its Lease")
	case !slices.ContainsFunc(m.replicas, started):
		return stale(ManagerStarting, m.Namespace, ptr.Deref(lease.Spec.AcquireTime, metav1.MicroTime{}).Time,
			"the manager in %s has not started its controllers yet: if that lasts, see `tenderctl config status -n %[1]s`", m.Namespace)
	}
	return Report{}
}

// endOf returns when something stopped being true of a manager's configuration. It is zero if the history does not tell,
// or the user may not read it.
func (c *Checker) endOf(ctx context.Context, m Manager, holds func(*configuration) bool) time.Time {
	configMap, err := c.core.ConfigMaps(m.Namespace).Get(ctx, history.ConfigMap, metav1.GetOptions{})
	if err != nil {
		return time.Time{}
	}
	revisions, _ := history.Of(configMap).Revisions()
	var end time.Time
	for _, revision := range slices.Backward(revisions) {
		switch config := decode(revision.Text); {
		case config == nil || revision.Undone != "":
		case holds(config):
			return end
		default:
			end = revision.Time
		}
	}
	return time.Time{}
}
