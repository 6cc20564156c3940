// Package rollout has the commands under `tenderctl rollout`.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

type app struct{ *command.Env }

// Commands returns the package's top-level commands.
func Commands(env *command.Env) []*cobra.Command {
	a := &app{env}
	return []*cobra.Command{
		command.Group("rollout", "Follow, steer and undo the rollout of a SyncedObject",
			a.rolloutStatusCommand(), a.rolloutHistoryCommand(), a.rolloutDiffCommand(),
			a.rolloutApproveCommand(), a.rolloutPromoteCommand(), a.rolloutAbortCommand(), a.rolloutUndoCommand()),
	}
}

// rolloutAction is the body of a rollout command. args are the arguments that follow the SyncedObject's name.
type rolloutAction func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, args []string) error

// releaseAction is the body of a rollout command for a release that no SyncedObject has as its name, such as fluent-bit.
// It fails with ops.ErrNoRelease if there is no such release.
type releaseAction func(ctx context.Context, f ops.Fleet, release string) error

// onSyncedObject makes cmd take the name of a SyncedObject and up to maxArgs more arguments, and run an action on that object.
// Unless onRelease is nil, the name may also be that of a release.
func (a *app) onSyncedObject(cmd *cobra.Command, maxArgs int, action rolloutAction, onRelease releaseAction) *cobra.Command {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > 1+maxArgs {
			return fmt.Errorf("name one SyncedObject: tenderctl rollout %s", cmd.Use)
		}
		return nil
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(given) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.CompleteNames(fleetv1.SyncedObjectKind, "")(cmd, given, typed)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		// `kubectl rollout` and `tenderctl status` take KIND/NAME.
		if kind, rest, found := strings.Cut(name, "/"); found && command.ParseKind(kind) == fleetv1.SyncedObjectKind {
			name = rest
		} else if found {
			return fmt.Errorf("only a SyncedObject has a rollout, and %s is not one", name)
		}
		f, err := a.Fleet()
		if err != nil {
			return err
		}
		ctx, obj := cmd.Context(), &fleetv1.SyncedObject{}
		switch err := f.Get(ctx, f.Key(name), obj); {
		case err == nil:
			return action(ctx, f, obj, args[1:])
		case !apierrors.IsNotFound(err):
			return err
		case onRelease != nil && name == args[0]:
			if err := onRelease(ctx, f, name); !errors.Is(err, ops.ErrNoRelease) {
				return err
			}
		}
		return f.NotFound(ctx, fleetv1.SyncedObjectKind, name)
	}
	return cmd
}

// about puts the subject of a command before its error, if there is one.
func about(subject string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", subject, err)
	}
	return nil
}
