package serve

import (
	"bufio"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// hold is a long poll that waits for its answer.
type hold struct {
	duration time.Duration
	ended    context.Context
	cancel   context.CancelFunc
}

// newHold returns a hold of up to a tenth less than the limit, or a fleet that one edit has woken would call together for ever after.
func newHold(limit time.Duration) *hold {
	h := &hold{duration: limit - rand.N(limit/10)}
	h.ended, h.cancel = context.WithCancel(context.Background())
	return h
}

// end has the hold answered now. The receiver may be nil.
func (h *hold) end() {
	if h != nil {
		h.cancel()
	}
}

// ending is how a hold has ended.
type ending uint8

const (
	timeIsUp ending = iota
	recalled
	brokenOff
)

// wait returns when the hold has ended. The cluster sends nothing meanwhile, so a read ends only with the connection or its deadline.
func (h *hold) wait(conn net.Conn, deadline time.Time) ending {
	_ = conn.SetReadDeadline(deadline)
	defer context.AfterFunc(h.ended, func() { _ = conn.SetReadDeadline(time.Now()) })()
	switch _, err := conn.Read(make([]byte, 1)); {
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return brokenOff
	case h.ended.Err() != nil:
		return recalled
	}
	return timeIsUp
}

// serveLongPoll answers a request for the tag of the long poll, at once or later. Flux uses GET only after HEAD has failed.
func (e *Endpoint) serveLongPoll(w http.ResponseWriter, request *http.Request) {
	who, refusal := e.authorize(request)
	poll, why := e.store.longPollOf(who.cluster)
	if refusal.status == 0 && poll == nil {
		refusal = unavailable(why)
	}
	if refusal.status != 0 {
		e.send(w, request, longPollRoute, who, refusal)
		return
	}

	hasRoom := hasMemory() && e.held.Load() < maxHolds(openFilesLimit())
	e.stopping.RLock()
	defer e.stopping.RUnlock()
	verdict := poll.arrive(request.Method == http.MethodHead && hasRoom && e.running.Err() == nil, e.store.Now())
	var duration time.Duration
	if verdict.hold != nil {
		duration = verdict.hold.duration
	}
	e.states.LongPolled(who.cluster, who.token.Generation, duration, verdict.afterHold)
	switch {
	case !hasRoom:
		e.states.SuspendLongPoll(who.cluster, fleetv1.LongPollNoCapacity)
	case poll.keepsBreaking():
		e.states.SuspendLongPoll(who.cluster, fleetv1.LongPollInterrupted)
	}
	if verdict.hold == nil {
		e.send(w, request, longPollRoute, who, manifestOf(poll.answer(false, e.store.Now())))
		return
	}
	// A connection that has left net/http takes a third of the memory, and does not count towards Limits.Connections.
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		poll.finish(verdict.hold, brokenOff, false, e.store.Now())
		return
	}
	e.holding.Go(func() { e.hold(conn, who, poll, verdict.hold) })
}

// hold keeps a connection until there is something to say, and then answers and closes it.
func (e *Endpoint) hold(conn net.Conn, who caller, poll *longPoll, h *hold) {
	defer conn.Close()
	e.held.Add(1)
	defer e.held.Add(-1)
	deadline := time.Now().Add(h.duration)
	how := h.wait(conn, deadline)
	if how == recalled {
		e.awaitTurn(deadline)
	}
	if !poll.finish(h, how, e.store.unpolled(who.cluster), e.store.Now()) {
		return
	}
	e.states.HoldEnded(who.cluster, how == brokenOff)
	if how == brokenOff {
		return
	}
	answer := manifestOf(poll.answer(true, e.store.Now()))
	if err := e.states.Accept(who.cluster, who.token); errors.Is(err, state.ErrUnknownCluster) {
		answer = unavailable(notBuilt)
	} else if err != nil {
		answer = unauthorized(err.Error())
	}
	e.count(longPollRoute, answer)
	response := http.Response{
		ProtoMajor: 1, ProtoMinor: 1, StatusCode: answer.status, Header: http.Header{}, ContentLength: int64(answer.size()),
		Close: true, Request: &http.Request{Method: http.MethodHead},
	}
	answer.setHeader(response.Header)
	_ = conn.SetWriteDeadline(time.Now().Add(shutdownTimeout))
	writer := bufio.NewWriterSize(conn, 512)
	_ = errors.Join(response.Write(writer), writer.Flush()) // A cluster that has hung up asks again.
}

// awaitTurn wakes one cluster each millisecond, and none while the server is busy. An edit ends a whole fleet's holds within seconds,
// and requests that came faster than the hub can answer them would time out.
func (e *Endpoint) awaitTurn(deadline time.Time) {
	ctx, cancel := context.WithDeadline(e.running, deadline)
	defer cancel()
	select {
	case <-ctx.Done():
	case e.waking <- struct{}{}:
		_ = wait.PollUntilContextCancel(ctx, time.Millisecond, false, func(context.Context) (bool, error) { return !e.Busy(), nil })
		<-e.waking
	}
}

// Follow ends a cluster's hold, until ctx ends, when the hub needs to hear from it again or its token may have been revoked.
func (e *Endpoint) Follow(ctx context.Context) {
	e.states.Changes.Subscribe(ctx, func(change state.Change) {
		if change.Before.Token == change.After.Token && !change.After.AwaitsContact() {
			return
		}
		if poll, _ := e.store.longPollOf(change.Cluster); poll != nil {
			poll.recall()
		}
	})
}

// StopHolding answers every long poll, now and from now on. Flux would take a connection that just ends for an error.
func (e *Endpoint) StopHolding() {
	e.stopping.Lock()
	e.stop()
	e.stopping.Unlock()
	e.store.RecallAll()
	e.holding.Wait()
}
