package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	configcontroller "github.com/tenderfleet/tender/internal/controllers/config"
)

var errStuck = errors.New("the controllers did not stop")

// reloader keeps the process on the newest configuration that works. One
// goroutine makes every decision; others see only what it publishes.
type reloader struct {
	log        logr.Logger
	load       func(text []byte) (*config.Result, error)
	storedGood func(context.Context) (*configuration, error)
	watch      func(context.Context) <-chan config.Content
	elected    <-chan struct{}
	// controllers runs the inner manager until ctx ends, and calls up once it works.
	controllers func(ctx context.Context, cfg *configuration, up func()) error
	// enforce is called with each configuration as it comes into force.
	enforce func(*configuration)

	// replica, changed and good are published by report.
	replica configstatus.Replica
	changed []string
	// good is the newest configuration on which the controllers came up in this process.
	good *configuration
	// inner is empty on a standby.
	inner generation

	// inForce is the newest configuration that was accepted. confirmed is the same, except while a rebuild may still roll that back.
	inForce, confirmed atomic.Pointer[configuration]
	reported           atomic.Pointer[configcontroller.State]
	reports            broadcast
}

// generation is one run of the inner manager.
type generation struct {
	cancel      context.CancelFunc
	stopTimeout time.Duration
	// up is closed when the controllers have started, and nil once that has been noted.
	up    chan struct{}
	ended chan error
}

func (r *reloader) config() *configuration { return r.inForce.Load() }

// confirmedConfig is the configuration for whatever clusters can notice, such as the endpoint's certificate.
func (r *reloader) confirmedConfig() *configuration { return r.confirmed.Load() }

func (r *reloader) state() configcontroller.State { return *r.reported.Load() }

// begin puts the first configuration in force.
func (r *reloader) begin(first beginning) {
	r.replica.File = configstatus.Digest(first.content.Text)
	r.put(first.Config, true)
	if first.rejection != nil {
		r.replica.Rejection = clip(first.rejection.Error())
		r.log.Error(first.rejection, "The configuration is rejected; starting on the last good one", "hash", r.replica.Hash)
	} else {
		r.noteLoading(&first.Result)
		r.log.Info("Loaded the configuration", "hash", r.replica.Hash)
	}
	r.report()
}

// run follows the file until ctx ends, or until no configuration is left to run on.
func (r *reloader) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, r.log))
	defer cancel()
	contents, elected := r.watch(ctx), r.elected
	for {
		var err error
		select {
		case <-ctx.Done():
			return r.stopInner()
		case content := <-contents:
			err = r.reload(ctx, content)
		case <-elected:
			elected, r.replica.Leader = nil, true
			r.startInner(ctx)
		case <-r.inner.up:
			r.inner.up, r.good = nil, r.config()
			if r.confirmedConfig() != r.good { // A live field changed just as the controllers came up.
				r.put(r.good, true)
			}
			r.log.Info("The controllers are up", "hash", r.replica.Hash)
		case cause := <-r.inner.ended:
			err = r.rollBack(ctx, cause)
		}
		if err != nil {
			return err
		}
		r.report()
	}
}

// reload takes all of an edit, but for its restart fields, or none of it.
func (r *reloader) reload(ctx context.Context, content config.Content) error {
	r.replica.File = configstatus.Digest(content.Text)
	loaded, err := loadContent(r.load, content)
	if err != nil {
		r.reject(err)
		return nil
	}
	applied, pending := plan(r.config(), loaded)
	r.noteLoading(loaded)
	r.replica.Rejection, r.replica.Pending, r.changed = "", paths(pending), paths(applied)

	rebuild := r.replica.Leader && slices.ContainsFunc(applied, func(c config.Change) bool { return c.Class == configv1.Rebuild })
	if rebuild {
		// The old controllers must not act on live fields of an edit that may yet be rolled back.
		if err := r.stopInner(); err != nil {
			return err
		}
	}
	if len(applied) > 0 {
		r.put(config.KeepRestartFields(r.config(), loaded.Config), !rebuild && r.inner.up == nil)
	}
	r.log.Info("Reloaded the configuration", "hash", r.replica.Hash, "changed", describe(applied), "pendingRestart", describe(pending), "rebuild", rebuild)
	if rebuild {
		r.startInner(ctx)
	} else if r.replica.Leader && r.inner.up == nil {
		r.good = r.config()
	}
	return nil
}

// plan splits an edit into what applies now and what waits for a restart. It warns, in loaded, of a new lease.
func plan(running *configuration, loaded *config.Result) (applied, pending []config.Change) {
	for _, change := range config.Diff(running, loaded.Config) {
		if change.Class != configv1.Restart {
			applied = append(applied, change)
			continue
		}
		pending = append(pending, change)
		if strings.HasPrefix(change.Path, "leaderElection.") {
			loaded.Warnings = append(loaded.Warnings, change.Path+": replicas that disagree on the lease can both lead; "+
				"scale the Deployment to 0 and back, rather than restarting its pods one by one")
		}
	}
	return applied, pending
}

// review is what a reload would say to a text, for the webhook.
func (r *reloader) review(text []byte) (warnings []string, err error) {
	loaded, err := r.load(text)
	if err != nil {
		return nil, err
	}
	if _, pending := plan(r.config(), loaded); len(pending) > 0 {
		loaded.Warnings = append(loaded.Warnings, "pending until the manager's pods restart: "+strings.Join(paths(pending), ", "))
	}
	return loaded.Warnings, nil
}

// rollBack goes back to the last good configuration if the controllers did not start.
func (r *reloader) rollBack(ctx context.Context, cause error) error {
	wasUp := r.inner.up == nil
	r.inner.cancel()
	r.inner = generation{}
	if ctx.Err() != nil {
		return nil
	}
	if wasUp {
		return fmt.Errorf("the controllers stopped: %w", cause)
	}
	cause = fmt.Errorf("the controllers did not start: %w", cause)

	good := r.good
	if good == nil {
		stored, err := r.storedGood(ctx)
		if err != nil {
			return errors.Join(cause, err)
		}
		good = config.KeepRestartFields(r.config(), stored)
	}
	if config.Hash(good) == r.replica.Hash {
		return fmt.Errorf("even on the last good configuration, %w", cause)
	}
	r.put(good, true)
	r.reject(fmt.Errorf("%w\nmend the file, or mend the cause and then change the file in any way to try it again", cause))
	r.startInner(ctx)
	return nil
}

func (r *reloader) reject(fault error) {
	r.replica.Rejection, r.replica.Pending, r.replica.Warnings = clip(fault.Error()), nil, nil
	r.log.Error(fault, "The configuration is rejected; running on the last good one", "hash", r.replica.Hash)
}

// put puts a configuration in force. It is confirmed at once unless the controllers have yet to start on it.
func (r *reloader) put(cfg *configuration, confirmed bool) {
	r.replica.Hash = config.Hash(cfg)
	r.inForce.Store(cfg)
	if confirmed {
		r.confirmed.Store(cfg)
	}
	r.enforce(cfg)
}

func (r *reloader) noteLoading(loaded *config.Result) {
	if loaded.From != loaded.Config.APIVersion {
		r.log.Info("Upgraded the configuration in memory; `tenderctl config migrate` prints the result", "from", loaded.From, "to", loaded.Config.APIVersion, "moved", loaded.Moves)
	}
	r.replica.Warnings = nil
	for _, warning := range loaded.Warnings {
		r.log.Info("The configuration has a warning", "warning", warning)
	}
	if len(loaded.Warnings) > 0 {
		r.replica.Warnings = strings.Split(clip(strings.Join(loaded.Warnings, "\n")), "\n")
	}
}

func (r *reloader) startInner(ctx context.Context) {
	cfg := r.config()
	// Only stopInner ends it, so a shutdown is never taken for a failure.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	g := generation{cancel: cancel, stopTimeout: cfg.GracefulShutdownTimeout.Duration, up: make(chan struct{}), ended: make(chan error, 1)}
	r.inner = g
	up := func() {
		r.confirmed.Store(r.config())
		close(g.up)
	}
	go func() { g.ended <- r.controllers(ctx, cfg, up) }()
}

func (r *reloader) stopInner() error {
	g := r.inner
	if g.cancel == nil {
		return nil
	}
	r.inner = generation{}
	g.cancel()
	select {
	case <-g.ended:
		return nil
	case <-time.After(g.stopTimeout):
		return fmt.Errorf("%w within gracefulShutdownTimeout (%s); exiting, so that no two sets of them ever run", errStuck, g.stopTimeout)
	}
}

// report publishes the state for the config controller.
func (r *reloader) report() {
	state := configcontroller.State{Replica: r.replica, Changed: r.changed, LastGood: r.good}
	switch {
	case state.Rejection != "":
		state.State = configstatus.Rejected
	case r.inner.up != nil:
		state.State = configstatus.Starting
	default:
		state.State = configstatus.Applied
	}
	r.reported.Store(&state)
	r.reports.notify()
}

func paths(changes []config.Change) []string {
	var all []string
	for _, change := range changes {
		all = append(all, change.Path)
	}
	return all
}

func describe(changes []config.Change) []string {
	all := []string{}
	for _, change := range changes {
		all = append(all, change.String())
	}
	return all
}

// clip keeps a file with thousands of faults from overfilling the status.
func clip(text string) string {
	const limit = 16 << 10
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "\n... and more: `tenderctl config validate` lists them all"
}
