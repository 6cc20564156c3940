package clusterclient

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Readers gives Clients to a controller whose objects are not Clusters, and which reads only kinds that are watched on demand.
type Readers struct{ tracker *tracker }

// NewReaders returns the Readers of one controller. The manager must not have started yet.
func (k *KindCache) NewReaders() Readers { return Readers{k.newTracker()} }

// Sources returns what the controller must watch.
func (r Readers) Sources() []source.Source { return r.tracker.kindSources() }

// Client returns the client for one of the controller's objects, which is reconciled whenever something that it has read changes.
func (r Readers) Client(key client.ObjectKey, controller string) *Client {
	return r.tracker.client(key, controller)
}

// Uncached reads from the API server.
func (r Readers) Uncached() client.Reader { return r.tracker.kinds.mgr.GetAPIReader() }

// Forget drops what an object has read.
func (r Readers) Forget(key client.ObjectKey) { r.tracker.forget(key) }
