package webhook

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// shortWindow is the duration below which a window draws a warning. After an outage, Flux waits this long between two polls.
const shortWindow = 15 * time.Minute

// validateStrategy refuses a RolloutStrategy that would hold its releases, and warns of one that is unlikely to do what was meant.
func validateStrategy(_ context.Context, old, strategy *fleetv1.RolloutStrategy) (admission.Warnings, error) {
	// A strategy that is already invalid can still be labelled, and lose a finalizer.
	if old != nil && equality.Semantic.DeepEqual(old.Spec, strategy.Spec) {
		return nil, nil
	}
	if problems := rollout.Validate(strategy); len(problems) > 0 {
		return nil, apierrors.NewInvalid(strategy.GroupVersionKind().GroupKind(), strategy.Name, problems)
	}
	return strategyWarnings(&strategy.Spec, time.Now()), nil
}

// strategyWarnings returns what is suspicious about a valid strategy.
func strategyWarnings(spec *fleetv1.RolloutStrategySpec, now time.Time) admission.Warnings {
	var warnings admission.Warnings
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if len(spec.Stages)+len(spec.Windows)+len(spec.Freezes) == 0 {
		warn("spec has no stages, windows or freezes, so every cluster is offered a change at once")
	}
	for i, stage := range spec.Stages {
		if warning := stageWarning(stage, spec.Stages[:i]); warning != "" {
			warn("spec.stages[%d]: %s", i, warning)
		}
	}
	if isAll(spec.MaxFailed) {
		warn("spec.maxFailed: with 100%%, no rollout ever halts or is rolled back by itself")
	}
	for i, window := range spec.Windows {
		if window.Duration.Duration < shortWindow {
			warn("spec.windows[%d].duration: a cluster may not poll within %s, and would then wait for its next window", i, window.Duration.Duration)
		}
	}
	// Dates sort as text. A day that is before yesterday in UTC has ended in every time zone.
	yesterday := now.UTC().AddDate(0, 0, -1).Format(time.DateOnly)
	for i, freeze := range spec.Freezes {
		if freeze.Until < yesterday {
			warn("spec.freezes[%d]: it ended on %s, and has no effect", i, freeze.Until)
		}
	}
	return warnings
}

// stageWarning says why a stage may take no cluster, or all of them. It is empty if there is no such reason.
func stageWarning(stage fleetv1.Stage, earlier []fleetv1.Stage) string {
	if len(earlier) == 0 && stage.ClusterSelector == nil && isAll(stage.UpTo) && !stage.Approval {
		return "the first stage takes every cluster, so they are all offered a change at once"
	}
	for _, other := range slices.Backward(earlier) {
		sameClusters := other.ClusterSelector == nil || equality.Semantic.DeepEqual(other.ClusterSelector, stage.ClusterSelector)
		switch {
		case sameClusters && (other.UpTo == nil || isAll(other.UpTo)):
			return fmt.Sprintf("it takes no cluster, because the stage %s has taken all that it could", other.Name)
		case other.UpTo == nil || stage.UpTo == nil:
		case sameClusters && *other.UpTo == *stage.UpTo:
			return fmt.Sprintf("it takes no cluster, because upTo counts those of the stage %s too: raise it above %s", other.Name, stage.UpTo)
		case other.UpTo.Type == intstr.String && stage.UpTo.Type == intstr.Int:
			return fmt.Sprintf("upTo is cumulative, so it takes no cluster if the %s of the stage %s are %s or more", other.UpTo, other.Name, stage.UpTo)
		}
	}
	return ""
}

func isAll(amount *intstr.IntOrString) bool {
	return amount != nil && *amount == intstr.FromString("100%")
}
