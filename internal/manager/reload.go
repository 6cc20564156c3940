package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/config/probation"
	configcontroller "github.com/tenderfleet/tender/internal/controllers/config"
)

var errStuck = errors.New("the controllers did not stop")

// reloader keeps the process on the newest configuration that works. One goroutine makes every decision, and other goroutines see only what
// it publishes.
type reloader struct {
	log  logr.Logger
	load func(text []byte) (*config.Result, error)
	// storedLastGood reads the last good configuration from the status ConfigMap.
	storedLastGood func(context.Context) (*configuration, error)
	watch          func(context.Context) <-chan config.Content
	// elected is closed when the process takes the lease, and serving when it can answer every cluster.
	elected, serving <-chan struct{}
	// runControllers runs the inner manager until ctx ends, and calls up once its controllers have started.
	runControllers func(ctx context.Context, cfg *configuration, up func()) error
	// onChange is called with each configuration as it comes into force.
	onChange func(*configuration)

	// wanted is what the newest valid file asks for. It is in force unless probation says otherwise.
	wanted wantedConfiguration
	// fileError is why the newest file is not used: it is invalid, or the controllers did not start with it.
	fileError error
	probation probationState
	// good is the newest configuration with which the controllers started in this process, and that is not on probation.
	good *configuration
	// inner is empty on a standby.
	inner innerRun
	// replica and changed are what publishState tells the config controller.
	replica configstatus.Replica
	changed []string

	// inForce is the configuration that the process runs on. confirmed is the same, except while a rebuild may still be rolled back.
	inForce, confirmed atomic.Pointer[configuration]
	published          atomic.Pointer[configcontroller.State]
	stateChanges       broadcast
}

// wantedConfiguration is a valid configuration, with the file that it was read from.
type wantedConfiguration struct {
	config *configuration
	// text is nil if config is the last good configuration, in place of a file that could not be used.
	text   []byte
	digest string
}

// innerRun is one run of the inner manager.
type innerRun struct {
	cancel      context.CancelFunc
	stopTimeout time.Duration
	// up is closed when the controllers have started, and set to nil once the reloader has seen that.
	up    chan struct{}
	ended chan error
	// since is when the controllers began to run with the configuration in force. It is zero until they do.
	since time.Time
}

func (r *reloader) config() *configuration { return r.inForce.Load() }

// confirmedConfig is the configuration for whatever clusters can notice, such as the endpoint's certificate.
func (r *reloader) confirmedConfig() *configuration { return r.confirmed.Load() }

// begin puts the first configuration in force.
func (r *reloader) begin(first startingConfiguration) {
	r.replica.File = configstatus.Digest(first.content.Text)
	r.wanted, r.fileError = wantedConfiguration{config: first.Config, digest: r.replica.File}, first.rejection
	r.logRuling(first.ruling)
	r.probation.ruling = first.ruling
	r.putInForce(r.allowed(), true)
	if r.fileError != nil {
		r.log.Error(r.fileError, "The configuration is rejected; starting on the last good one", "hash", r.replica.Hash)
	} else {
		r.wanted.text = first.content.Text
		r.recordWarnings(&first.Result)
		r.log.Info("Loaded the configuration", "hash", r.replica.Hash)
	}
	r.publishState()
}

// run follows the file until ctx ends, or until no configuration is left to run on.
func (r *reloader) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, r.log))
	defer cancel()
	contents, elected, serving := r.watch(ctx), r.elected, r.serving
	for {
		var err error
		select {
		case <-ctx.Done():
			return r.stopInner()
		case content := <-contents:
			err = r.reload(ctx, content)
		case <-elected:
			elected, r.replica.Leader = nil, true
			r.updateRuling(ctx)
			err = r.switchToAllowed(ctx)
		case <-serving:
			serving, r.replica.Serving = nil, true
		case <-r.probation.changed:
			err = r.followNewRuling(ctx)
		case <-r.probation.nextCheck(r.replica.Leader):
			if r.probation.err == nil && !r.probation.judge.Due(ctx, r.wantedEdit()) {
				continue
			}
			err = r.followNewRuling(ctx)
		case <-r.inner.up:
			r.inner.up, r.inner.since = nil, time.Now()
			if r.confirmedConfig() != r.config() { // A live field changed just as the controllers started.
				r.putInForce(r.config(), true)
			}
			r.log.Info("The controllers are up", "hash", r.replica.Hash)
		case cause := <-r.inner.ended:
			err = r.rollBack(ctx, cause)
		}
		if err != nil {
			return err
		}
		r.updateLastGood()
		r.publishState()
	}
}

// reload applies either all of an edit, except for its restart fields, or none of it.
func (r *reloader) reload(ctx context.Context, content config.Content) error {
	r.replica.File = configstatus.Digest(content.Text)
	loaded, err := loadContent(r.load, content)
	if err != nil {
		r.reject(err)
		return nil
	}
	applied, pending := config.SplitByRestart(config.Diff(r.config(), loaded.Config))
	loaded.Warnings = append(loaded.Warnings, impact.LeaseWarnings(pending)...)
	r.recordWarnings(loaded)
	r.wanted, r.fileError, r.changed = wantedConfiguration{loaded.Config, content.Text, r.replica.File}, nil, nil
	if r.needsRuling() {
		r.updateRuling(ctx)
	} else {
		r.probation.ruling = probation.Ruling{}
	}
	if err := r.switchToAllowed(ctx); err != nil || r.allowed() != loaded.Config {
		return err
	}
	r.log.Info("Reloaded the configuration",
		"hash", r.replica.Hash, "changed", describe(applied), "pendingRestart", describe(pending), "rebuild", r.replica.Leader && needsRebuild(applied))
	return nil
}

// switchToAllowed puts the allowed configuration in force. In the leader, it also starts or rebuilds the controllers if they need it.
func (r *reloader) switchToAllowed(ctx context.Context) error {
	allowed := r.allowed()
	applied, pending := config.SplitByRestart(config.Diff(r.config(), allowed))
	start := r.replica.Leader && (needsRebuild(applied) || r.inner.cancel == nil)
	if start {
		// The old controllers must not act on live fields of an edit that may yet be rolled back.
		if err := r.stopInner(); err != nil {
			return err
		}
	}
	if r.fileError == nil {
		r.replica.Pending = config.Paths(pending)
	}
	if len(applied) > 0 {
		r.changed = config.Paths(applied)
		// The configuration before an undone edit is known to work, so clusters get it without waiting for a rebuild.
		confirmed := !start && r.inner.up == nil || r.probation.ruling.Verdict == configstatus.Undone
		r.putInForce(config.KeepRestartFields(r.config(), allowed), confirmed)
		if !r.inner.since.IsZero() {
			r.inner.since = time.Now()
		}
	}
	if start {
		r.startInner(ctx)
	}
	return nil
}

func needsRebuild(changes []config.Change) bool {
	return slices.ContainsFunc(changes, func(change config.Change) bool { return change.Class == configv1.Rebuild })
}

// rollBack handles the end of the inner manager. If its controllers never started, it returns to the last good configuration.
func (r *reloader) rollBack(ctx context.Context, cause error) error {
	wasUp := r.inner.up == nil
	r.inner.cancel()
	r.inner = innerRun{}
	if ctx.Err() != nil {
		return nil
	}
	if wasUp {
		return fmt.Errorf("the controllers stopped: %w", cause)
	}
	cause = fmt.Errorf("the controllers did not start: %w", cause)

	good, err := r.lastGood(ctx)
	if returnTo := r.probation.ruling.ReturnTo; returnTo != nil && errors.Is(err, errNoLastGood) {
		good, err = returnTo, nil // This release's first start came during a probation.
	}
	if err != nil {
		return errors.Join(cause, err)
	}
	good = config.KeepRestartFields(r.config(), good)
	if config.Hash(good) == r.replica.Hash {
		return fmt.Errorf("even on the last good configuration, %w", cause)
	}
	r.wanted.config, r.wanted.text, r.probation.substitute = good, nil, nil
	r.putInForce(good, true)
	r.reject(fmt.Errorf("%w\ncorrect the file, or fix the cause and then change the file in any way to try it again", cause))
	if r.probation.ruling.Verdict == configstatus.Pending {
		r.updateRuling(ctx) // The edit is no longer in force, which ends its probation.
	}
	r.startInner(ctx)
	return nil
}

// lastGood returns this process's last good configuration, or else the one in the status ConfigMap.
func (r *reloader) lastGood(ctx context.Context) (*configuration, error) {
	if r.good != nil {
		return r.good, nil
	}
	return r.storedLastGood(ctx)
}

// updateLastGood makes the configuration that the controllers run with the last good one, unless probation may still undo it.
func (r *reloader) updateLastGood() {
	switch ruling := r.probation.ruling; {
	case r.inner.since.IsZero(), r.probation.err != nil && r.mayBeOnProbation():
	case ruling.ReturnTo != nil:
		r.good = ruling.ReturnTo
	default:
		r.good = r.config()
	}
}

func (r *reloader) reject(cause error) {
	r.fileError, r.replica.Pending, r.replica.Warnings = cause, nil, nil
	r.log.Error(cause, "The configuration is rejected; running on the last good one", "hash", r.replica.Hash)
}

// putInForce switches the process to a configuration. confirmed is false if the controllers have yet to start with it.
func (r *reloader) putInForce(cfg *configuration, confirmed bool) {
	r.replica.Hash = config.Hash(cfg)
	r.inForce.Store(cfg)
	if confirmed {
		r.confirmed.Store(cfg)
	}
	r.onChange(cfg)
}

func (r *reloader) startInner(ctx context.Context) {
	cfg := r.config()
	// Only stopInner cancels it, so a shutdown is never mistaken for a failure.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	run := innerRun{cancel: cancel, stopTimeout: cfg.GracefulShutdownTimeout.Duration, up: make(chan struct{}), ended: make(chan error, 1)}
	r.inner = run
	up := func() {
		r.confirmed.Store(r.config())
		close(run.up)
	}
	go func() { run.ended <- r.runControllers(ctx, cfg, up) }()
}

func (r *reloader) stopInner() error {
	run := r.inner
	if run.cancel == nil {
		return nil
	}
	r.inner = innerRun{}
	run.cancel()
	select {
	case <-run.ended:
		return nil
	case <-time.After(run.stopTimeout):
		return fmt.Errorf("%w within gracefulShutdownTimeout (%s); exiting, so that two sets of them never run at once", errStuck, run.stopTimeout)
	}
}
