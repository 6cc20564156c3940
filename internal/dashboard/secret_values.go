package dashboard

import (
	"fmt"
	"strings"
	"sync"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/diff"
)

// secretValuesCache remembers which of a namespace's values fill Secrets, because finding them parses the SyncedObjects.
type secretValuesCache struct {
	mu          sync.Mutex
	generations string
	values      diff.SecretValues
}

func (c *secretValuesCache) of(objects []fleetv1.SyncedObject) diff.SecretValues {
	var generations strings.Builder
	for i := range objects {
		fmt.Fprintln(&generations, objects[i].UID, objects[i].Generation)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if generations.String() != c.generations {
		c.generations, c.values = generations.String(), diff.SecretValuesOf(objects)
	}
	return c.values
}
