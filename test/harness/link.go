package harness

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Link is the network between a cluster and the hub: it forwards TCP connections until it is cut.
type Link struct {
	// Address is where clients connect to reach the other end.
	Address string
	// Connections and Bytes count what it has carried. The bytes are TCP's payload, in both directions.
	Connections, Bytes atomic.Int64

	mu   sync.Mutex
	up   context.Context // Ends when the link is cut, and with it every connection.
	down context.CancelFunc
}

// StartLink starts a link to an address.
func StartLink(t T, target string) *Link {
	t.Helper()
	l := &Link{Address: Address(t)}
	l.Restore()
	listener, err := net.Listen("tcp", l.Address)
	Must(t, err)
	t.Cleanup(func() {
		_ = listener.Close()
		l.Cut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(near, target)
		}
	}()
	return l
}

// Cut drops every connection, and every new one until Restore.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down()
}

// Restore undoes Cut.
func (l *Link) Restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.up == nil || l.up.Err() != nil {
		l.up, l.down = context.WithCancel(context.Background())
	}
}

func (l *Link) carry(near net.Conn, target string) {
	defer near.Close()
	l.mu.Lock()
	ctx, done := context.WithCancel(l.up)
	l.mu.Unlock()
	defer done()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	l.Connections.Add(1)
	pass := func(to, from net.Conn) {
		carried, _ := io.Copy(to, from)
		l.Bytes.Add(carried)
		done()
	}
	go pass(far, near)
	go pass(near, far)
	<-ctx.Done()
}
