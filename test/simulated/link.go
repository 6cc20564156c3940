package simulated

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

func (f *Flux) indexObject(kind, name string) *entry {
	return f.indexObjects[kind+"/"+flux.Namespace+"/"+name].entry
}

// Intervals are those that the cluster's index sets. Each is zero if the index lacks its object.
type Intervals struct{ Poll, LongPoll, Heartbeat time.Duration }

// Intervals returns how often the cluster is meant to call the hub.
func (f *Flux) Intervals() Intervals {
	of := func(kind, name string) time.Duration {
		if object := f.indexObject(kind, name); object != nil {
			return object.Spec.Interval
		}
		return 0
	}
	return Intervals{of("OCIRepository", flux.RootName), of("OCIRepository", flux.LongPollName), of("Kustomization", flux.HeartbeatName)}
}

// Settled reports whether the index asks for no release's success.
func (f *Flux) Settled() bool {
	for name := range f.Releases {
		if f.roleOf("Kustomization", flux.ReleasePrefix+name) != flux.RoleSettled {
			return false
		}
	}
	return true
}

// Heartbeat returns the event of the heartbeat's next run, or nil if the index has none.
func (f *Flux) Heartbeat() *state.Event {
	heartbeat := f.indexObject("Kustomization", flux.HeartbeatName)
	if heartbeat == nil {
		return nil
	}
	digest := f.indexObject("OCIRepository", flux.HeartbeatName).Spec.Ref.Digest
	event := Succeeded("heartbeat", digest)
	event.Message = "Reconciliation finished in 100ms, next run in " + heartbeat.Spec.Interval.String()
	if slices.Contains(heartbeat.Spec.HealthChecks, reference{flux.ReleasePrefix + f.Suspended}) {
		event = failedHealthCheck("heartbeat", digest)
	}
	event.InvolvedObject.Name, event.Metadata.Question = flux.HeartbeatName, heartbeat.Metadata.Annotations[flux.QuestionAnnotation]
	return event
}

// Beat runs the heartbeat once.
func (c *Cluster) Beat() error {
	event := c.Heartbeat()
	if event == nil {
		return nil
	}
	if digest := event.Metadata.Revision; digest != c.heartbeatSource {
		if _, err := c.Pull(digest); err != nil {
			return err
		}
		c.heartbeatSource = digest
	}
	c.heartbeatDue = false
	return c.report(outcome(event))
}

// LongPoll makes one long poll, which the hub may hold until ctx ends. It reports whether the answer has Flux poll its index at once.
// It may run beside the other methods, but not beside itself or a change of the credentials.
func (c *Cluster) LongPoll(ctx context.Context) (woken bool, err error) {
	s := c.connect()
	if err := s.ping(); err != nil {
		return false, err
	}
	s.ctx = ctx
	response, err := s.authorized(http.MethodHead, "/v2/"+c.Username+"/manifests/"+flux.LongPollTag)
	if err := response.expect(http.StatusOK, err); err != nil || response.Digest == c.wakeUp {
		return false, err
	}
	if _, err := s.pull(response.Digest); err != nil {
		return false, err
	}
	c.wakeUp = response.Digest
	return true, nil
}
