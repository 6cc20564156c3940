package artifact

import (
	"bytes"
	"container/list"
	"io"
	"sync"
)

// A layer that is one cluster's own is packed for each pull, and a slow link may take minutes to drain it. So the bytes
// that pulls have yet to send share one budget. When that runs out, the pull that has been still for longest loses its
// bytes, and packs them again if it ever goes on. No pull waits for another's link, and none is cut off.
const (
	// unsentBudget is above the largest layer.
	unsentBudget = 64 << 20
	// chunkSize is how much a pull holds outside the budget, while it writes.
	chunkSize = 32 << 10
)

var unsent = &unsentBytes{budget: unsentBudget}

// unsentBytes holds what pulls have packed and not yet sent.
type unsentBytes struct {
	budget int

	mu   sync.Mutex
	used int
	// windows has the one that was read last at its front.
	windows list.List
}

// window is the next bytes of one pull.
type window struct {
	rest []byte
	// size is the memory that it holds, and place is its element of the list. They are zero once it is removed.
	size  int
	place *list.Element
	// lost says that it was removed before all of it was read.
	lost bool
}

// WriteLayer writes the layer. However many callers are stuck in a write, they hold a bounded amount of memory.
func (a *Artifact) WriteLayer(w io.Writer) error {
	if _, err := w.Write(a.common.bytes()); err != nil {
		return err
	}
	if a.recipe == nil {
		_, err := w.Write(a.own)
		return err
	}
	return unsent.write(w, a.layerSize-len(a.common.bytes()), a.withOwnPart)
}

// write writes the size bytes that pack passes to its argument. It calls pack again whenever it has none of them left.
func (u *unsentBytes) write(w io.Writer, size int, pack func(use func([]byte))) error {
	var ahead window
	defer u.drop(&ahead)
	buffer, windowSize := make([]byte, min(size, chunkSize)), size
	for sent := 0; sent < size; {
		n, lost := u.read(&ahead, buffer)
		if lost {
			// Many slow pulls would otherwise go on pushing each other out, and pack once for each chunk.
			windowSize /= 2
		}
		if n == 0 {
			pack(func(packed []byte) {
				n = copy(buffer, packed[sent:])
				rest := packed[sent+n:]
				u.fill(&ahead, bytes.Clone(rest[:min(len(rest), windowSize)]))
			})
		}
		if _, err := w.Write(buffer[:n]); err != nil {
			return err
		}
		sent += n
	}
	return nil
}

// read moves a window's next bytes to buffer. lost says that it had some, which were dropped to make room.
func (u *unsentBytes) read(w *window, buffer []byte) (n int, lost bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if w.place == nil {
		return 0, w.lost
	}
	n = copy(buffer, w.rest)
	w.rest = w.rest[n:]
	u.windows.MoveToFront(w.place)
	if len(w.rest) == 0 {
		u.remove(w)
	}
	return n, false
}

// fill gives an empty window its bytes, and makes room for them.
func (u *unsentBytes) fill(w *window, data []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	*w = window{rest: data, size: len(data), place: u.windows.PushFront(w)}
	u.used += w.size
	for u.used > u.budget {
		u.remove(u.windows.Back().Value.(*window))
	}
}

func (u *unsentBytes) drop(w *window) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if w.place != nil {
		u.remove(w)
	}
}

func (u *unsentBytes) remove(w *window) {
	u.used -= w.size
	u.windows.Remove(w.place)
	*w = window{lost: len(w.rest) > 0}
}
