// Package rollout decides how far a revision has spread, and when it may spread further. It is pure: the time is an input.
//
// [Parse] reads a RolloutStrategy. [Decide] takes a rollout's stored status and the states of its clusters, and returns the next
// status. Once that is stored, a [Rollout] tells package plan which clusters may be offered the revision.
package rollout

import (
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Strategy is a parsed RolloutStrategy. It is immutable.
type Strategy struct {
	Name string
	// Err says why the strategy cannot be used. Its releases are then held.
	Err error
	// Stages end with the implied stage, rest.
	Stages []Stage

	maxFailed, minApplied amount
	// maxConcurrent is nil if there is no limit.
	maxConcurrent *amount
	// rollbackAfter is nil if a halted rollout waits for a person.
	rollbackAfter *metav1.Duration
	windows       []window
	freezes       []freeze
}

// MaxFailed returns how many of the clusters that were offered a change may fail. The receiver may be nil.
func (s *Strategy) MaxFailed(offered int) int {
	if s == nil {
		return 0
	}
	return s.maxFailed.roundedDown(offered)
}

// LimitsConcurrency reports whether the strategy sets maxConcurrent. The receiver may be nil.
func (s *Strategy) LimitsConcurrency() bool { return s != nil && s.maxConcurrent != nil }

// MaxConcurrent returns how many of a release's clusters may change at once. The receiver may be nil.
func (s *Strategy) MaxConcurrent(clusters int) int {
	if !s.LimitsConcurrency() {
		return clusters
	}
	return max(s.maxConcurrent.roundedUp(clusters), 1)
}

// Stage is one stage of a Strategy.
type Stage struct {
	Name     string
	Soak     time.Duration
	Approval bool

	selector labels.Selector
	// upTo is nil if the stage takes every cluster that its selector matches.
	upTo *amount
}

// ErrMissing is wrapped by the Err of a strategy that does not exist.
var ErrMissing = errors.New("does not exist")

// Missing stands for a strategy that a SyncedObject or its rollout names, and that does not exist.
func Missing(name string) *Strategy {
	return &Strategy{Name: name, Err: fmt.Errorf("the RolloutStrategy %s %w: create it, or name another in spec.rolloutStrategy", name, ErrMissing)}
}

// Parse reads a RolloutStrategy. One that cannot be read gives a Strategy too, with Err set.
func Parse(object *fleetv1.RolloutStrategy) *Strategy {
	s, problems := parse(&object.Spec)
	if len(problems) > 0 {
		s = &Strategy{Err: fmt.Errorf("the RolloutStrategy %s is invalid: %w", object.Name, problems.ToAggregate())}
	}
	s.Name = object.Name
	return s
}

// Validate returns what is wrong with a RolloutStrategy.
func Validate(object *fleetv1.RolloutStrategy) field.ErrorList {
	_, problems := parse(&object.Spec)
	return problems
}

// parser collects the problems of one strategy.
type parser struct{ problems field.ErrorList }

func (p *parser) invalid(path *field.Path, value, detail string) {
	p.problems = append(p.problems, field.Invalid(path, value, detail))
}

func parse(spec *fleetv1.RolloutStrategySpec) (*Strategy, field.ErrorList) {
	p, path := &parser{}, field.NewPath("spec")
	s := &Strategy{
		Stages:        p.stages(path.Child("stages"), spec.Stages),
		maxFailed:     p.amount(path.Child("maxFailed"), intstr.ValueOrDefault(spec.MaxFailed, intstr.FromInt32(0))),
		minApplied:    p.amount(path.Child("minApplied"), intstr.ValueOrDefault(spec.MinApplied, intstr.FromString("50%"))),
		rollbackAfter: spec.RollbackAfter,
	}
	if spec.MaxConcurrent != nil {
		s.maxConcurrent = new(p.amount(path.Child("maxConcurrent"), spec.MaxConcurrent))
	}
	for i, w := range spec.Windows {
		s.windows = append(s.windows, p.window(path.Child("windows").Index(i), w))
	}
	for i, f := range spec.Freezes {
		s.freezes = append(s.freezes, p.freeze(path.Child("freezes").Index(i), f))
	}
	return s, p.problems
}

func (p *parser) stages(path *field.Path, specs []fleetv1.Stage) []Stage {
	stages := make([]Stage, 0, len(specs)+1)
	for i, spec := range specs {
		path := path.Index(i)
		stage := Stage{Name: spec.Name, Approval: spec.Approval, selector: p.selector(path, spec.ClusterSelector)}
		if spec.Soak != nil {
			stage.Soak = spec.Soak.Duration
		}
		if spec.UpTo != nil {
			stage.upTo = new(p.amount(path.Child("upTo"), spec.UpTo))
		} else if spec.ClusterSelector == nil {
			p.invalid(path, spec.Name, "a stage needs clusterSelector, upTo or both")
		}
		if spec.Name == "" || spec.Name == fleetv1.RestStage {
			p.invalid(path.Child("name"), spec.Name, "a stage needs a name other than rest, which is that of the implied last stage")
		}
		for _, earlier := range stages {
			if earlier.Name == stage.Name {
				p.invalid(path.Child("name"), spec.Name, "two stages have this name: rename one of them")
			}
			if earlier.upTo != nil && stage.upTo != nil && earlier.upTo.percent == stage.upTo.percent && earlier.upTo.value > stage.upTo.value {
				p.invalid(path.Child("upTo"), spec.UpTo.String(),
					"upTo counts the clusters of the earlier stages too, so it cannot shrink: make it at least that of the stage "+earlier.Name)
			}
		}
		stages = append(stages, stage)
	}
	return append(stages, Stage{Name: fleetv1.RestStage, selector: labels.Everything()})
}

// selector reads the clusterSelector of the stage, window or freeze at path. Without one, every cluster matches.
func (p *parser) selector(path *field.Path, spec *metav1.LabelSelector) labels.Selector {
	if spec == nil {
		return labels.Everything()
	}
	selector, err := metav1.LabelSelectorAsSelector(spec)
	if err != nil {
		p.invalid(path.Child("clusterSelector"), metav1.FormatLabelSelector(spec), err.Error())
	} else if selector.Empty() {
		// A misspelled matchLabels is pruned to this, and would send a revision to the whole fleet in the first stage.
		p.invalid(path.Child("clusterSelector"), "{}", "it is empty: add matchLabels or matchExpressions, or remove it")
	}
	return selector
}

// amount is a number of clusters, or a percentage of some total.
type amount struct {
	value   int
	percent bool
}

func (p *parser) amount(path *field.Path, spec *intstr.IntOrString) amount {
	// Of 100 clusters, a share is its own percentage.
	value, err := intstr.GetScaledValueFromIntOrPercent(spec, 100, false)
	a := amount{value: value, percent: spec.Type == intstr.String}
	if err != nil || value < 0 || a.percent && value > 100 {
		p.invalid(path, spec.String(), "must be a number of clusters, such as 5, or a whole percentage up to 100%")
	}
	return a
}

func (a amount) roundedDown(total int) int {
	if a.percent {
		return a.value * total / 100
	}
	return a.value
}

func (a amount) roundedUp(total int) int {
	if a.percent {
		return (a.value*total + 99) / 100
	}
	return a.value
}
