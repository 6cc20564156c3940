package manager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/config/probation"
)

// rulingRetryInterval is the wait after the judge could not reach the API server.
const rulingRetryInterval = 2 * time.Second

// judge is what the reloader needs of a [probation.Judge].
type judge interface {
	Follow(ctx context.Context, file string) (probation.Ruling, error)
	Rule(ctx context.Context, edit probation.Edit) (probation.Ruling, error)
	Due(ctx context.Context, edit probation.Edit) bool
}

// probationState is what the reloader knows about the probation of the wanted configuration.
type probationState struct {
	judge judge
	// changed receives when the stored verdict, or the text that a user has accepted, may have changed.
	changed chan struct{}

	ruling probation.Ruling
	// err is why the last request for a ruling failed.
	err error
	// substitute stays in force in place of an edit whose probation could not begin because of err.
	substitute *configuration
}

func newProbationState(judge judge) probationState {
	return probationState{judge: judge, changed: make(chan struct{}, 1)}
}

// recheck makes the reloader ask for a new ruling. Any goroutine may call it.
func (p *probationState) recheck() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// nextCheck receives when it is time to look at the fleet again, or to retry. It is nil if neither is needed.
func (p *probationState) nextCheck(leader bool) <-chan time.Time {
	switch {
	case p.err != nil:
		return time.After(rulingRetryInterval)
	case leader && p.ruling.Verdict == configstatus.Pending:
		return time.After(probation.CheckInterval)
	}
	return nil
}

// rejection says why probation keeps the wanted configuration out of force. It is nil if probation does not.
func (p *probationState) rejection() error {
	switch {
	case p.substitute != nil:
		return fmt.Errorf("the edit is not in force yet, because its probation cannot begin; this is retried: %w", p.err)
	case p.ruling.Verdict == configstatus.Undone:
		return errors.New(p.ruling.Explain())
	}
	return nil
}

func (p *probationState) report() *configstatus.Probation {
	if p.ruling.Verdict == "" {
		return nil
	}
	return &configstatus.Probation{
		Verdict: p.ruling.Verdict, File: p.ruling.File, Changed: p.ruling.Changed, Deadline: p.ruling.Deadline, Harmed: p.ruling.Harm.Harmed,
	}
}

// allowed returns the wanted configuration, or the one that probation puts in its place.
func (r *reloader) allowed() *configuration {
	switch {
	case r.probation.substitute != nil:
		return r.probation.substitute
	case r.probation.ruling.Verdict == configstatus.Undone:
		return r.probation.ruling.ReturnTo
	}
	return r.wanted.config
}

// mayBeOnProbation is false for a hub that does not use probation.
func (r *reloader) mayBeOnProbation() bool {
	return usesProbation(r.wanted.config) || usesProbation(r.config()) || r.probation.ruling.ReturnTo != nil || r.probation.substitute != nil
}

// needsRuling reports whether a new file has to be judged. An edit that no cluster can notice applies without the API server.
func (r *reloader) needsRuling() bool {
	open := r.probation.ruling.ReturnTo != nil || r.probation.substitute != nil
	return open || r.mayBeOnProbation() && impact.CanAffectClusters(r.config(), r.wanted.config)
}

func usesProbation(cfg *configuration) bool { return cfg != nil && cfg.Reload.Probation.Duration > 0 }

// wantedEdit describes the wanted configuration to the judge. Its restart fields are not judged until a restart puts them in force.
func (r *reloader) wantedEdit() probation.Edit {
	edit := probation.Edit{File: r.wanted.digest, Config: config.KeepRestartFields(r.config(), r.wanted.config)}
	if config.Hash(edit.Config) == r.replica.Hash {
		edit.RunningSince = r.inner.since
	}
	return edit
}

// updateRuling asks for the ruling on the wanted configuration. The leader judges, and every other replica follows its verdict.
func (r *reloader) updateRuling(ctx context.Context) {
	p, edit := &r.probation, r.wantedEdit()
	var ruling probation.Ruling
	var err error
	if !r.replica.Leader {
		ruling, err = p.judge.Follow(ctx, edit.File)
	} else if edit.LastGood, err = r.lastGood(ctx); err == nil || errors.Is(err, errNoLastGood) {
		ruling, err = p.judge.Rule(ctx, edit)
	}
	if err == nil {
		r.logRuling(ruling)
		p.ruling, p.err, p.substitute = ruling, nil, nil
		return
	}
	if p.err == nil && ctx.Err() == nil {
		r.log.Error(err, "Cannot tell whether the configuration is on probation; trying again")
	}
	p.err = err

	// The leader puts no new edit in force without a baseline to judge it by.
	if r.replica.Leader && p.ruling.File != edit.File && (r.mayBeOnProbation() || usesProbation(edit.LastGood)) {
		substitute := edit.LastGood
		if r.inner.cancel != nil {
			substitute = r.config()
		}
		if substitute != nil && impact.CanAffectClusters(substitute, edit.Config) {
			p.substitute = substitute
			return
		}
	}
	p.substitute = nil
}

func (r *reloader) logRuling(next probation.Ruling) {
	if last := r.probation.ruling; next.File == last.File && next.Verdict == last.Verdict {
		return
	}
	switch next.Verdict {
	case configstatus.Pending:
		r.log.Info("The configuration is on probation", "until", next.Deadline, "changed", next.Changed)
	case configstatus.Passed:
		r.log.Info("The configuration has passed its probation", "changed", next.Changed)
	case configstatus.Undone:
		r.log.Error(errors.New(next.Explain()), "The edit harmed the fleet; returning to the configuration before it")
	}
}

// followNewRuling asks for a new ruling on a file that has not changed, and acts on it.
func (r *reloader) followNewRuling(ctx context.Context) error {
	before := config.Hash(r.allowed())
	if r.updateRuling(ctx); config.Hash(r.allowed()) == before {
		return nil
	}
	return r.switchToAllowed(ctx)
}
