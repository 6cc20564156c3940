package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// fleet is the clusters and what is delivered to them. An object's name says when it may go:
//
//	<release>-base   never: every valid version has it
//	<release>-v<n>   when the cluster has a valid version other than n
//	temporary-<n>    when its SyncedObject, the nth of them, has been deleted under Delete
type fleet struct {
	*soak
	random  *rand.Rand
	members []*simulated.Cluster
	edits   int
	// addresses are the replicas' endpoints.
	addresses []string
	// deleted is the number of the last temporary SyncedObject whose deletion was sent.
	deleted atomic.Int64
	pruned  atomic.Int64
}

// edited returns the name and the release of each SyncedObject that is edited repeatedly.
func edited() [][2]string {
	return [][2]string{{"pos", "pos"}, {"pos-canary", "pos"}, {"shop", "shop"}}
}

func version(release string, n int) string {
	return build.ConfigMaps(fmt.Sprint(n, " at ${cluster.name}"), release+"-base", fmt.Sprint(release, "-v", n))
}

func clusterName(i int) string { return fmt.Sprint("store-", i) }

func newFleet(s *soak, size int, random *rand.Rand) *fleet {
	f := &fleet{soak: s, random: random}
	for _, replica := range s.replicas {
		f.addresses = append(f.addresses, replica.Config.Delivery.BindAddress)
	}
	s.hub.MustCreate(s,
		build.SyncedObject(namespace, "pos", version("pos", 0), build.Substituting, build.Removing),
		build.SyncedObject(namespace, "pos-canary", version("pos", 0), build.Substituting, build.Removing, build.Release("pos", 10),
			build.Selecting("ring=canary")),
		build.SyncedObject(namespace, "shop", version("shop", 0), build.Substituting, build.Removing),
	)
	for i := range size {
		s.hub.MustCreate(s, build.Cluster(namespace, clusterName(i), "ring=stable"))
		f.members = append(f.members, s.hub.JoinSimulated(s, namespace, clusterName(i)))
	}
	return f
}

func (f *fleet) patch(ctx context.Context, obj client.Object, format string, args ...any) error {
	return f.hub.Patch(ctx, obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

func (f *fleet) setManifests(ctx context.Context, name, manifests string) error {
	return f.patch(ctx, build.SyncedObject(namespace, name, ""), `{"spec":{"manifests":%q}}`, manifests)
}

func temporary(n int64) *fleetv1.SyncedObject {
	name := fmt.Sprint("temporary-", n)
	so := build.SyncedObject(namespace, name, build.ConfigMaps("1", name), build.Removing)
	so.Finalizers = []string{fleetv1.RemovalFinalizer}
	return so
}

// keepEditing makes random edits until ctx ends. It ignores errors, because the API server is sometimes restarting.
func (f *fleet) keepEditing(ctx context.Context) {
	for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
		target, cluster := edited()[f.random.IntN(len(edited()))], build.Cluster(namespace, clusterName(f.random.IntN(len(f.members))))
		var err error
		switch n := f.edits + 1; f.random.IntN(20) {
		case 0, 1, 2:
			err = f.setManifests(ctx, target[0], []string{"", "{", build.ConfigMaps("${cluster.values.absent}", "wrong")}[n%3])
		case 3, 4, 5, 6:
			err = f.patch(ctx, cluster, `{"metadata":{"labels":{"ring":%q}}}`, []string{"stable", "canary"}[n%2])
		case 7:
			err = f.patch(ctx, cluster, `{"spec":{"token":{"generation":%d}}}`, n)
		case 8:
			next := temporary(f.deleted.Load() + 1)
			if err = f.hub.Create(ctx, next); apierrors.IsAlreadyExists(err) {
				f.deleted.Add(1)
				err = f.hub.Delete(ctx, next)
			}
		default:
			err = f.setManifests(ctx, target[0], version(target[1], n))
		}
		if err == nil {
			f.edits++
		}
	}
}

func (f *fleet) keepPolling(ctx context.Context) {
	for tick, i := time.Tick(time.Second/time.Duration(len(f.members))), 0; ctx.Err() == nil; <-tick {
		_ = f.poll(f.members[i%len(f.members)]) // A cluster that gets no answer asks again.
		i++
	}
}

// poll tries each replica in turn, in place of the Service, and then checks that the cluster pruned only what was removed.
func (f *fleet) poll(member *simulated.Cluster) error {
	err := member.Poll()
	for _, address := range f.addresses {
		if err != nil {
			member.Dial = address
			err = member.Poll()
		}
	}
	for _, lost := range member.Pruned {
		name := strings.TrimPrefix(lost.ID, "ConfigMap default/")
		number, isTemporary := strings.CutPrefix(name, "temporary-")
		n, _ := strconv.ParseInt(number, 10, 64)
		_, hasBase := member.Objects["ConfigMap default/"+lost.Release+"-base"]
		if isTemporary && n > f.deleted.Load() || !isTemporary && (!hasBase || !strings.HasPrefix(name, lost.Release+"-v")) {
			f.Fatalf("%s lost %s, and nobody removed it", member.Username, lost.ID)
		}
		f.pruned.Add(1)
	}
	member.Pruned = nil
	return err
}

// converge makes a last valid edit, and waits until every cluster has exactly that and its status says so.
func (f *fleet) converge() {
	ctx := context.Background()
	f.edits++
	harness.Eventually(f, func() error {
		var err error
		for _, target := range edited() {
			err = errors.Join(err, f.setManifests(ctx, target[0], version(target[1], f.edits)))
		}
		return err
	})
	for n := range f.deleted.Add(1) {
		harness.Must(f, client.IgnoreNotFound(f.hub.Delete(ctx, temporary(n+1))))
	}
	for i, member := range f.members {
		harness.Eventually(f, func() error {
			f.leader()
			// Events are lost while there is no leader. Flux repeats them at its next interval.
			if err := errors.Join(f.poll(member), member.Repeat()); err != nil {
				return err
			}
			return f.converged(ctx, member, clusterName(i))
		})
	}
	for _, name := range []string{"pos", "shop"} {
		f.hub.WaitCondition(f, build.SyncedObject(namespace, name, ""), fleetv1.AppliedCondition, "True", "")
	}
	harness.Eventually(f, func() error {
		var list fleetv1.SyncedObjectList
		err := f.hub.List(ctx, &list)
		if want := len(edited()) + len(f.members); err == nil && len(list.Items) != want {
			err = fmt.Errorf("there are %d SyncedObjects, and should be %d", len(list.Items), want)
		}
		return err
	})
	f.Logf("%s  converged", time.Now().Format(time.TimeOnly))
}

func (f *fleet) converged(ctx context.Context, member *simulated.Cluster, name string) error {
	for _, release := range []string{"pos", "shop"} {
		if got := member.Objects["ConfigMap default/"+release+"-base"].JSON; !strings.Contains(got, fmt.Sprintf(`"%d at %s"`, f.edits, name)) {
			return fmt.Errorf("%s has %s", name, got)
		}
	}
	// Each of those releases has two objects, and so has Fluent Bit's.
	if len(member.Objects) != 6 {
		return fmt.Errorf("%s has %v", name, slices.Sorted(maps.Keys(member.Objects)))
	}
	cluster := &fleetv1.Cluster{}
	if err := f.hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, cluster); err != nil {
		return err
	}
	if status := cluster.Status; status.Delivery.Digest != member.Index || status.Delivery.TokenGeneration != cluster.Spec.Token.Generation ||
		!meta.IsStatusConditionTrue(status.Conditions, fleetv1.AppliedCondition) {
		return fmt.Errorf("%s has the status %+v", name, status)
	}
	return nil
}
