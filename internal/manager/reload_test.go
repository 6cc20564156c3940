package manager

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
)

// scriptedControllers fail, hang or crash on demand, which real controllers cannot be made to do. cache.watchFilter chooses the behavior.
func scriptedControllers(release <-chan struct{}) func(context.Context, *configuration, func()) error {
	return func(ctx context.Context, cfg *configuration, up func()) error {
		switch cfg.Cache.WatchFilter {
		case "fail":
			return errors.New("no luck")
		case "slow":
		case "crash":
			up()
			<-time.After(time.Minute)
			return errors.New("no luck")
		case "stuck":
			up()
			<-release
		default:
			up()
		}
		<-ctx.Done()
		return nil
	}
}

// scripted is a reloader in a synctest bubble, which is idle whenever one of its methods returns.
type scripted struct {
	*reloader
	t        *testing.T
	contents chan config.Content
	lease    chan struct{}
	exit     chan error
	stored   string
	judge    scriptedJudge
}

func textOf(fields string) []byte {
	return []byte("apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\n" + fields)
}

func script(t *testing.T, fields string, test func(*scripted)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scripted{t: t, contents: make(chan config.Content), lease: make(chan struct{}), exit: make(chan error, 1)}
		s.reloader = &reloader{
			log: logr.Discard(), load: builtin.Loader().Load, elected: s.lease, onChange: func(*configuration) {},
			probation:      newProbationState(&s.judge),
			runControllers: scriptedControllers(t.Context().Done()),
			watch:          func(context.Context) <-chan config.Content { return s.contents },
			storedLastGood: func(context.Context) (*configuration, error) {
				if s.stored == "" {
					return nil, fmt.Errorf("%w: none is stored", errNoLastGood)
				}
				return s.mustLoad(s.stored).Config, nil
			},
		}
		s.begin(startingConfiguration{Result: *s.mustLoad(fields), content: config.Content{Text: textOf(fields)}})
		go func() { s.exit <- s.run(t.Context()) }()
		test(s)
	})
}

func (s *scripted) mustLoad(fields string) *config.Result {
	loaded, err := builtin.Loader().Load(textOf(fields))
	if err != nil {
		panic(err)
	}
	return loaded
}

func (s *scripted) elect() {
	close(s.lease)
	synctest.Wait()
}

func (s *scripted) edit(fields string) {
	s.contents <- config.Content{Text: textOf(fields)}
	synctest.Wait()
}

// expect checks the state, what is in force, and the last good configuration, which is none if good is "-".
func (s *scripted) expect(want configstatus.State, inForce, good string) {
	s.t.Helper()
	state := s.state()
	if changes := config.Diff(s.mustLoad(inForce).Config, s.config()); state.State != want || len(changes) > 0 {
		s.t.Errorf("the state is %s (%s), want %s; in force, unexpectedly: %v", state.State, state.Rejection, want, changes)
	}
	if (state.LastGood == nil) != (good == "-") || good != "-" && config.Hash(state.LastGood) != config.Hash(s.mustLoad(good).Config) {
		s.t.Errorf("the last good configuration is not %q", good)
	}
}

func (s *scripted) exits(cause string) {
	s.t.Helper()
	if err := <-s.exit; err == nil || !strings.Contains(err.Error(), cause) {
		s.t.Errorf("it ended with %v, want %q", err, cause)
	}
}

const (
	failing = "cache: {watchFilter: fail}\n"
	slow    = "cache: {watchFilter: slow}\n"
	verbose = "logging: {verbosity: 3}\n"
	moved   = "health: {bindAddress: ':1234'}\n"
)

func TestLastGoodHasTheRestartFieldsOfTheStart(t *testing.T) {
	script(t, "", func(s *scripted) {
		s.elect()
		s.edit(verbose + moved)
		s.expect(configstatus.Applied, verbose, verbose)
		s.edit(verbose)
		if pending := s.state().Pending; len(pending) > 0 {
			s.t.Errorf("an edit that was taken back is still pending: %v", pending)
		}
	})
}

func TestARollbackUndoesTheWholeEdit(t *testing.T) {
	script(t, "", func(s *scripted) {
		s.elect()
		s.edit(failing + verbose)
		s.expect(configstatus.Rejected, "", "")
		s.edit(verbose)
		s.expect(configstatus.Applied, verbose, verbose)
	})
}

func TestEditsApplyWhileTheControllersAreStillStarting(t *testing.T) {
	script(t, "", func(s *scripted) {
		s.elect()
		s.edit(slow)
		s.edit(slow + verbose)
		s.expect(configstatus.Starting, slow+verbose, "")
		s.edit(verbose)
		s.expect(configstatus.Applied, verbose, verbose)
	})
}

func TestANewLeaderFallsBackOnTheStoredLastGood(t *testing.T) {
	script(t, "", func(s *scripted) {
		s.edit(failing)
		s.expect(configstatus.Applied, failing, "-")
		s.stored = verbose + moved
		s.elect()
		s.expect(configstatus.Rejected, verbose, verbose)
	})
}

func TestTheProcessEndsWhenNothingIsLeftToRunOn(t *testing.T) {
	for cause, test := range map[string]struct{ fields, stored string }{
		"none is stored":          {failing, ""},
		"even on the last good":   {failing + verbose, failing},
		"the controllers stopped": {"cache: {watchFilter: crash}\n", verbose},
	} {
		script(t, test.fields, func(s *scripted) {
			s.stored = test.stored
			s.elect()
			s.exits(cause)
		})
	}
}

func TestControllersThatDoNotStopEndTheProcess(t *testing.T) {
	const stuck = "cache: {watchFilter: stuck}\ngracefulShutdownTimeout: 7s\n"
	script(t, stuck, func(s *scripted) {
		s.elect()
		began := time.Now()
		s.edit("")
		s.exits("did not stop within gracefulShutdownTimeout (7s)")
		if waited := time.Since(began); waited != 7*time.Second {
			s.t.Errorf("it waited %s", waited)
		}
		s.expect(configstatus.Applied, stuck, stuck)
	})
}
