package manager

import (
	"cmp"
	"strings"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	configcontroller "github.com/tenderfleet/tender/internal/controllers/config"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// maxReportText keeps a file with thousands of errors or warnings from overfilling the status ConfigMap.
const maxReportText = 16 << 10

// state returns what publishState published last. Any goroutine may call it.
func (r *reloader) state() configcontroller.State { return *r.published.Load() }

// publishState hands the reloader's state to the config controller, which reports it.
func (r *reloader) publishState() {
	state := configcontroller.State{
		Replica: r.replica, Changed: r.changed, LastGood: r.good, Current: r.currentRevision(), HistoryLimit: int(r.config().Reload.HistoryLimit),
	}
	if state.Probation = r.probation.report(); state.Verdict() == configstatus.Pending {
		state.OnProbation = r.confirmedConfig()
	}
	switch rejection := cmp.Or(r.fileError, r.probation.rejection()); {
	case rejection != nil:
		state.State, state.Rejection = configstatus.Rejected, message.Shorten(rejection.Error(), maxReportText)
	case r.inner.up != nil:
		state.State = configstatus.Starting
	default:
		state.State = configstatus.Applied
	}
	r.published.Store(&state)
	r.stateChanges.notify()
}

// currentRevision returns what the history should end with. It is nil on a standby, and until the outcome of an edit is known.
func (r *reloader) currentRevision() *history.Current {
	ruling := r.probation.ruling
	switch {
	case !r.replica.Leader || r.probation.err != nil:
		return nil
	case ruling.Verdict == configstatus.Undone:
		return &history.Current{Text: r.wanted.text, Undone: ruling.Reason()}
	case r.inner.since.IsZero():
		return nil
	case r.wanted.text == nil:
		return &history.Current{Rejected: r.replica.File}
	}
	return &history.Current{Text: r.wanted.text, OnProbation: ruling.Verdict == configstatus.Pending}
}

// recordWarnings logs what the loader has to say about a valid file, and keeps its warnings for the status.
func (r *reloader) recordWarnings(loaded *config.Result) {
	if loaded.From != loaded.Config.APIVersion {
		r.log.Info("Upgraded the configuration in memory; `tenderctl config migrate` prints the result",
			"from", loaded.From, "to", loaded.Config.APIVersion, "moved", loaded.Moves)
	}
	r.replica.Warnings = nil
	for _, warning := range loaded.Warnings {
		r.log.Info("The configuration has a warning", "warning", warning)
	}
	if len(loaded.Warnings) > 0 {
		r.replica.Warnings = strings.Split(message.Shorten(strings.Join(loaded.Warnings, "\n"), maxReportText), "\n")
	}
}

func describe(changes []config.Change) []string {
	all := []string{}
	for _, change := range changes {
		all = append(all, change.String())
	}
	return all
}
