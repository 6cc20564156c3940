package manager

import (
	"context"

	"github.com/tenderfleet/tender/internal/kube/notify"
)

// broadcast tells its subscribers that something changed. Notices that a subscriber has not read yet are merged into one.
type broadcast struct{ topic notify.Topic[struct{}] }

// subscribe returns a channel that receives after each notify, until ctx ends.
func (b *broadcast) subscribe(ctx context.Context) <-chan struct{} {
	notices := make(chan struct{}, 1)
	b.topic.Subscribe(ctx, func(notice struct{}) {
		select {
		case notices <- notice:
		default:
		}
	})
	return notices
}

func (b *broadcast) notify() { b.topic.Publish(struct{}{}) }
