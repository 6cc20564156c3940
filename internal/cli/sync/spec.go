package sync

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// specFlags are the flags of `tenderctl sync` that set a field of the spec.
type specFlags struct {
	// given reports whether a flag was set on the command line.
	given func(flag string) bool

	cluster, selector, release, targetNamespace, deletionPolicy, rolloutStrategy string
	all, substitute, restartOnChange, healthCheck, paused                        bool
	priority                                                                     int32
	healthTimeout, repairInterval                                                time.Duration
	dependsOn, secrets                                                           []string
}

func (a *app) addSpecFlags(cmd *cobra.Command, s *specFlags) {
	flags := cmd.Flags()
	s.given = flags.Changed
	flags.StringVar(&s.cluster, "cluster", "", "Deliver to this Cluster")
	flags.StringVarP(&s.selector, "selector", "l", "", "Deliver to the Clusters that have these labels, such as ring=canary")
	flags.BoolVar(&s.all, "all", false, "Deliver to every Cluster of the namespace")
	flags.StringVar(&s.release, "release", "", "The name of the release, if it differs from NAME; it cannot be changed later")
	flags.Int32Var(&s.priority, "priority", 0, "When several SyncedObjects of a release select a cluster, the highest priority wins")
	flags.StringVar(&s.targetNamespace, "target-namespace", "default", "The namespace on the clusters for objects that do not specify one")
	flags.BoolVar(&s.substitute, "substitute", false, "Fill in ${cluster.name}, ${cluster.namespace}, ${cluster.labels.KEY} and ${cluster.values.KEY}")
	flags.BoolVar(&s.restartOnChange, "restart-on-change", false, "Restart each workload when a ConfigMap or Secret of the release that it uses changes")
	flags.StringSliceVar(&s.dependsOn, "depends-on", nil, `Releases that a cluster must apply before this one; "" for none`)
	flags.StringSliceVar(&s.secrets, "secret", nil, `Secrets to copy from the hub, each as NAME or NAME=[NAMESPACE/]TARGET; "" for none`)
	flags.BoolVar(&s.healthCheck, "health-check", true, "Count the release as applied only once its objects are healthy")
	flags.DurationVar(&s.healthTimeout, "health-timeout", 2*time.Minute, "How long one attempt to apply the release and pass the health check may take")
	flags.DurationVar(&s.repairInterval, "repair-interval", flux.ReportInterval, "How often a cluster applies the release again, to undo drift")
	flags.BoolVar(&s.paused, "paused", false, "Pause delivery: the clusters keep what they have")
	flags.StringVar(&s.deletionPolicy, "deletion-policy", string(fleetv1.DeletionPolicyOrphan),
		"What a cluster that is no longer selected does with the objects: Orphan keeps them, Delete removes them")
	flags.StringVar(&s.rolloutStrategy, "rollout-strategy", "", `The RolloutStrategy that changes follow; "" for the one named default, if there is one`)
	_ = cmd.RegisterFlagCompletionFunc("rollout-strategy", a.CompleteNames(fleetv1.RolloutStrategyKind, ""))
	_ = cmd.RegisterFlagCompletionFunc("cluster", a.CompleteNames(fleetv1.ClusterKind, ""))
	_ = cmd.RegisterFlagCompletionFunc("deletion-policy", cobra.FixedCompletions(
		[]string{string(fleetv1.DeletionPolicyOrphan), string(fleetv1.DeletionPolicyDelete)}, cobra.ShellCompDirectiveNoFileComp))
}

// applyTo sets only the fields whose flags were given, so that forgetting a flag never removes a Secret or deselects a cluster.
func (s *specFlags) applyTo(spec *fleetv1.SyncedObjectSpec) error {
	for flag, set := range map[string]func(){
		"release":           func() { spec.Release = s.release },
		"priority":          func() { spec.Priority = s.priority },
		"target-namespace":  func() { spec.TargetNamespace = s.targetNamespace },
		"substitute":        func() { spec.Substitute = s.substitute },
		"restart-on-change": func() { spec.RestartOnChange = s.restartOnChange },
		"depends-on":        func() { spec.DependsOn = releaseRefs(s.dependsOn) },
		"secret":            func() { spec.SecretRefs = secretRefs(s.secrets, spec.SecretRefs) },
		"health-check":      func() { spec.Wait = &s.healthCheck },
		"health-timeout":    func() { spec.Timeout = &metav1.Duration{Duration: s.healthTimeout} },
		"repair-interval":   func() { spec.RepairInterval = &metav1.Duration{Duration: s.repairInterval} },
		"rollout-strategy":  func() { spec.RolloutStrategy = s.rolloutStrategy },
		"paused":            func() { spec.Paused = s.paused },
	} {
		if s.given(flag) {
			set()
		}
	}
	switch policy := strings.ToLower(s.deletionPolicy); {
	case !s.given("deletion-policy"):
	case policy == "orphan":
		spec.DeletionPolicy = fleetv1.DeletionPolicyOrphan
	case policy == "delete":
		spec.DeletionPolicy = fleetv1.DeletionPolicyDelete
	default:
		return fmt.Errorf("--deletion-policy is Orphan or Delete, not %q", s.deletionPolicy)
	}
	return s.applyTarget(spec)
}

// applyTarget sets which clusters the SyncedObject selects. A new one needs exactly one of the three flags for that.
func (s *specFlags) applyTarget(spec *fleetv1.SyncedObjectSpec) (err error) {
	targeted := spec.ClusterName != "" || spec.ClusterSelector != nil || spec.AllClusters
	switch ways := command.CountTrue(s.given("cluster"), s.given("selector"), s.given("all")); {
	case ways == 0 && targeted:
		return nil
	case ways != 1 || (s.cluster == "" && strings.TrimSpace(s.selector) == "" && !s.all):
		return errors.New("say which clusters get it, with one of --cluster NAME, --selector LABELS and --all")
	}
	spec.ClusterName, spec.AllClusters, spec.ClusterSelector = s.cluster, s.all, nil
	if s.given("selector") {
		spec.ClusterSelector, err = labelSelector(s.selector)
	}
	return err
}

// labelSelector parses kubectl's selector syntax. metav1.ParseToLabelSelector would reject != and drop a repeated key.
func labelSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, fmt.Errorf("reading --selector: %w", err)
	}
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	selector := &metav1.LabelSelector{}
	for _, r := range requirements {
		operator, values := operators[r.Operator()], r.ValuesUnsorted()
		_, repeated := selector.MatchLabels[r.Key()]
		switch {
		case operator == "":
			return nil, fmt.Errorf("--selector cannot compare numbers, as in %s: list the values, such as %s in (1,2)", r.String(), r.Key())
		case operator == metav1.LabelSelectorOpIn && len(values) == 1 && !repeated:
			metav1.AddLabelToSelector(selector, r.Key(), values[0])
		default:
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: values})
		}
	}
	return selector, nil
}

func releaseRefs(names []string) (refs []fleetv1.ReleaseRef) {
	for _, name := range names {
		refs = append(refs, fleetv1.ReleaseRef{Name: strings.TrimSpace(name)})
	}
	return refs
}

// secretRefs parses the values of --secret. A Secret keeps the value of staged that it had, for which there is no flag.
func secretRefs(values []string, before []fleetv1.SecretRef) (refs []fleetv1.SecretRef) {
	for _, value := range values {
		var ref fleetv1.SecretRef
		ref.Name, ref.TargetName, _ = strings.Cut(strings.TrimSpace(value), "=")
		// The first slash outside a ${...} ends the namespace: a label's key may have one too.
		for i, depth := 0, 0; i < len(ref.TargetName); i++ {
			switch c := ref.TargetName[i]; {
			case c == '{':
				depth++
			case c == '}':
				depth--
			case c == '/' && depth == 0 && ref.TargetNamespace == "":
				ref.TargetNamespace, ref.TargetName = ref.TargetName[:i], ref.TargetName[i+1:]
			}
		}
		if at := slices.IndexFunc(before, func(old fleetv1.SecretRef) bool { return old.Name == ref.Name }); at >= 0 {
			ref.Staged = before[at].Staged
		}
		refs = append(refs, ref)
	}
	return refs
}
