package state

import (
	"bytes"
	"slices"

	"github.com/tenderfleet/tender/internal/kube/message"
)

const (
	// maxWholeBody is the size up to which an event is kept whole.
	maxWholeBody = 64 << 10
	// keptEndSize is how much is kept, at least, of each end of a larger one. That is ample for every field but the message.
	keptEndSize = 16 << 10
)

// eventBody collects an event, and drops the middle of its message if that is long. A signature can only be checked
// at the end of the body, so this is what keeps a sender without a token from making the hub hold megabytes for each connection.
type eventBody struct {
	kept []byte
	// shortened says that bytes are missing after the first keptEndSize.
	shortened bool
}

func (b *eventBody) Write(chunk []byte) (int, error) {
	if b.kept = append(b.kept, chunk...); len(b.kept) > maxWholeBody {
		b.kept, b.shortened = append(b.kept[:keptEndSize], b.kept[len(b.kept)-keptEndSize:]...), true
	}
	return len(chunk), nil
}

// json returns the event. Its two ends are joined inside the message's string, where neither splits an escape sequence.
func (b *eventBody) json() []byte {
	if !b.shortened {
		return b.kept
	}
	start, end := b.kept[:keptEndSize], b.kept[keptEndSize:]
	if at := bytes.LastIndexByte(start, '\\'); at > len(start)-len(`\u0000`) {
		start = bytes.TrimRight(start[:at], `\`)
	}
	// The byte after a run of backslashes may be an escaped quote.
	if end = bytes.TrimLeft(end, `\`); len(end) > 0 {
		end = end[1:]
	}
	return slices.Concat(start, []byte(message.Omission), end)
}
