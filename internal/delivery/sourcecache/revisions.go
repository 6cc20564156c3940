package sourcecache

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// loadedRevisions has the parsed content of those revisions of a SyncedObject that clusters still use.
type loadedRevisions struct {
	// loading lets one of the many clusters that need a revision read it.
	loading singleflight.Group
	// sources has a *render.Source by each revision's number. It is nil for one whose content cannot be used.
	sources sync.Map
}

// Revision returns the content of one of a SyncedObject's revisions, which it reads from the API server the first time.
// It returns nil if there is no such revision, or if its content is damaged or invalid.
func (c *Cache) Revision(ctx context.Context, key types.NamespacedName, number int32) (*render.Source, error) {
	entry := c.Get(key)
	if entry == nil || entry.History.Get(number) == nil {
		return nil, nil
	}
	source, err, _ := entry.loaded.loading.Do(strconv.Itoa(int(number)), func() (any, error) { return c.load(ctx, entry, number) })
	return source.(*render.Source), err
}

func (c *Cache) load(ctx context.Context, entry *Entry, number int32) (*render.Source, error) {
	if loaded, ok := entry.loaded.sources.Load(number); ok {
		source := loaded.(*render.Source)
		// The revision may have been given its Secrets since it was read.
		if hashes := entry.History.Get(number).Secrets; source != nil && len(hashes) > 0 {
			source = source.WithSecrets(hashes)
			entry.loaded.sources.CompareAndSwap(number, loaded, source)
		}
		return source, nil
	}
	object := &fleetv1.SyncedObjectRevision{}
	if err := c.uncached.Get(ctx, client.ObjectKeyFromObject(entry.History.Get(number)), object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading revision %d of SyncedObject %s: %w", number, entry.Key, err)
	}
	source, err := revision.ParsePacked(object, entry.Release)
	if err != nil {
		log.FromContext(ctx).Error(err, "A revision cannot be used, so its clusters keep what they have", "revision", object.Name)
	}
	entry.loaded.sources.Store(number, source)
	return source, nil
}

// HasLoadedRevisions reports whether the content of any earlier revision is in memory.
func (e *Entry) HasLoadedRevisions() bool {
	for range e.loaded.sources.Range {
		return true
	}
	return false
}

// UnloadRevisions frees the content of the revisions that are not in use.
func (e *Entry) UnloadRevisions(inUse sets.Set[int32]) {
	for number, source := range e.loaded.sources.Range {
		// One that could not be used is read again if it is deleted and restored.
		if !inUse.Has(number.(int32)) || source.(*render.Source) == nil && e.History.Get(number.(int32)) == nil {
			e.loaded.sources.Delete(number)
		}
	}
}
