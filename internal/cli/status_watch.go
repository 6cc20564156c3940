package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// watchFleetStatus prints the answer to a query whenever it changes, until it is interrupted.
func (a *app) watchFleetStatus(ctx context.Context, f fleet, query statusQuery) error {
	kinds := watchedKinds{&fleetv1.Cluster{}, &fleetv1.SyncedObject{}}
	switch query.kind {
	case fleetv1.ClusterKind:
		kinds = kinds[:1]
		kinds[0].SetName(query.name)
	case fleetv1.SyncedObjectKind:
		kinds[1].SetName(query.name)
	}
	shown := ""
	err := a.follow(ctx, f, kinds, func(cached client.Reader) (bool, error) {
		answer, fresh, err := query.answer(ctx, f, cached)
		if err != nil || ctx.Err() != nil {
			return false, err
		}
		text := withWarnings(cmp.Or(string(answer), query.emptyMessage(f.namespace)+"\n"), query.output, fresh)
		if text != shown {
			a.redraw(text, query.output, "narrow it with --state or --selector", shown == "")
			shown = text
		}
		return false, errRecheck // A manager that dies changes no status.
	})
	if ctx.Err() != nil {
		return nil // Ctrl-C is how a watch ends.
	}
	return err
}

// redraw replaces the screen of a terminal with as much of text as fits. If the output is not a terminal, it appends text.
// hint says how to see the rest.
func (a *app) redraw(text, output, hint string, first bool) {
	table := output == "" || output == "wide"
	_, height, terminal := terminalSize(a.Out)
	switch lines := strings.SplitAfter(text, "\n"); {
	case table && terminal:
		if room := max(height-2, 1); len(lines)-1 > room {
			text = strings.Join(lines[:room], "") + fmt.Sprintf("... and %d more lines: %s\n", len(lines)-1-room, hint)
		}
		const homeAndClear = "\x1b[H\x1b[J"
		text = homeAndClear + text
	case table && !first:
		text = "\n" + text
	}
	fmt.Fprint(a.Out, text)
}
