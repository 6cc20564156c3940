package reconciler

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/source"
)

// SyncedSource is a source that calls subscribe, and keeps its controller from starting until synced is closed.
// what names the objects that it waits for.
func SyncedSource(what string, synced <-chan struct{}, subscribe func(context.Context, Queue)) source.SyncingSource {
	return &syncedSource{Source: OnStart(subscribe), what: what, synced: synced}
}

type syncedSource struct {
	source.Source
	what   string
	synced <-chan struct{}
}

func (s *syncedSource) String() string { return "the " + s.what }

func (s *syncedSource) WaitForSync(ctx context.Context) error {
	select {
	case <-s.synced:
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("waiting for the list of %s: %w", s.what, ctx.Err())
		}
	}
	return nil
}
