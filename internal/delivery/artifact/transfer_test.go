package artifact

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

// pull is a transfer whose reader the test controls.
type pull struct {
	*io.PipeReader
	packs int
}

func startPull(u *unsentBytes, layer []byte) *pull {
	reader, writer := io.Pipe()
	p := &pull{PipeReader: reader}
	go func() {
		writer.CloseWithError(u.write(writer, len(layer), func(use func([]byte)) {
			p.packs++
			use(layer)
		}))
	}()
	synctest.Wait()
	return p
}

func randomLayer() []byte {
	layer := make([]byte, 64*chunkSize+1)
	_, _ = rand.Read(layer)
	return layer
}

func TestStalledPullsKeepToTheBudgetAndBlockNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		layer := randomLayer()
		u := &unsentBytes{budget: 3 * len(layer)}
		var stalled []*pull
		for range 20 {
			stalled = append(stalled, startPull(u, layer))
		}
		held := 0
		for place := u.windows.Front(); place != nil; place = place.Next() {
			held += len(place.Value.(*window).rest)
		}
		if held == 0 || held > u.budget {
			t.Errorf("the stalled pulls hold %d bytes of a budget of %d", held, u.budget)
		}

		healthy := startPull(u, layer)
		if got, err := io.ReadAll(healthy); err != nil || !bytes.Equal(got, layer) || healthy.packs != 1 {
			t.Errorf("a healthy pull got %d of %d bytes, from %d packings: %v", len(got), len(layer), healthy.packs, err)
		}
		if got, err := io.ReadAll(stalled[0]); err != nil || !bytes.Equal(got, layer) {
			t.Errorf("a pull that went on after its stall got %d of %d bytes: %v", len(got), len(layer), err)
		}
		for _, p := range stalled {
			p.CloseWithError(errors.New("the cluster hung up"))
		}
		if synctest.Wait(); u.used != 0 || u.windows.Len() != 0 {
			t.Errorf("%d bytes are left in %d windows", u.used, u.windows.Len())
		}
	})
}

func TestSlowPullsShareTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		layer := randomLayer()
		u := &unsentBytes{budget: 3 * len(layer)}
		pulls, got := make([]*pull, 12), make([]bytes.Buffer, 12)
		for i := range pulls {
			pulls[i] = startPull(u, layer)
			synctest.Wait()
		}
		for i, p := range pulls {
			go func() {
				time.Sleep(time.Duration(i) * time.Millisecond) // They take turns, so that every run is the same.
				for err := error(nil); err == nil; time.Sleep(time.Second) {
					_, err = io.CopyN(&got[i], p, chunkSize)
				}
			}()
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		for i, p := range pulls {
			// A fair share is a quarter of the layer, and packing for each chunk would take 65 times.
			if !bytes.Equal(got[i].Bytes(), layer) || p.packs > 16 {
				t.Errorf("a pull got %d of %d bytes, from %d packings", got[i].Len(), len(layer), p.packs)
			}
		}
	})
}
