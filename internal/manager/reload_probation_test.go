package manager

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/probation"
)

// scriptedJudge puts no edit on probation, and can lose its connection to the API server on demand.
type scriptedJudge struct{ unreachable atomic.Bool }

func (j *scriptedJudge) Follow(context.Context, string) (probation.Ruling, error) {
	if j.unreachable.Load() {
		return probation.Ruling{}, errors.New("connection refused")
	}
	return probation.Ruling{}, nil
}

func (j *scriptedJudge) Rule(ctx context.Context, edit probation.Edit) (probation.Ruling, error) {
	return j.Follow(ctx, edit.File)
}

func (*scriptedJudge) Due(context.Context, probation.Edit) bool { return false }

const (
	withProbation = "reload: {probation: 10m}\n"
	off           = "reload: {probation: 0s}\n"
	throttled     = "clientConnection: {qps: 1}\n"
)

func TestAnEditWaitsUntilItsProbationCanBegin(t *testing.T) {
	script(t, withProbation, func(s *scripted) {
		s.elect()
		s.judge.unreachable.Store(true)
		s.edit(off + throttled) // Switching probation off does not exempt an edit.
		s.expect(configstatus.Rejected, withProbation, withProbation)
		if state := s.state(); !strings.Contains(state.Rejection, "connection refused") || state.Current != nil {
			s.t.Errorf("the rejection is %q, and the history gets %+v", state.Rejection, state.Current)
		}

		s.judge.unreachable.Store(false)
		time.Sleep(rulingRetryInterval)
		synctest.Wait()
		s.expect(configstatus.Applied, off+throttled, off+throttled)
	})
}

func TestANewLeaderThatCannotJudgeRunsOnTheLastGood(t *testing.T) {
	script(t, throttled, func(s *scripted) {
		s.stored = withProbation
		s.judge.unreachable.Store(true)
		s.elect()
		s.expect(configstatus.Rejected, withProbation, "-")
	})
}

func TestWithoutProbationAnEditNeedsNoAPIServer(t *testing.T) {
	script(t, off, func(s *scripted) {
		s.judge.unreachable.Store(true)
		s.elect()
		s.edit(off + throttled)
		s.expect(configstatus.Applied, off+throttled, off+throttled)
	})
}

func TestAnEditThatNoClusterNoticesNeedsNoAPIServer(t *testing.T) {
	script(t, "", func(s *scripted) {
		s.elect()
		s.judge.unreachable.Store(true)
		s.edit(verbose)
		s.expect(configstatus.Applied, verbose, verbose)
	})
}
