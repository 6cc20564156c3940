package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenderfleet/tender/manifests"
)

// Action is what happens to an object.
type Action string

// The actions of a plan.
const (
	Create    Action = "create"
	Update    Action = "update"
	Remove    Action = "remove"
	Keep      Action = "keep"
	Unchanged Action = "unchanged"
)

// Change is what a plan does to one object.
type Change struct {
	Object Ref
	Action Action
	// Detail has the fields of an Update, and the reason for a Keep.
	Detail string
}

// Plan is an install, an upgrade or a downgrade that has passed its checks.
type Plan struct {
	// From and FromImage are empty on a hub without this manager.
	From, To           string
	FromImage, ToImage string
	Config             *ConfigChange
	Changes            []Change
	// Deployment is the manager's as the hub has it, or nil.
	Deployment *unstructured.Unstructured
	Warnings   []string

	steps []step
	// during lists what the hub may hold while the plan is applied, and after what it holds in the end.
	during, after records
}

// Downgrade reports whether the plan goes to an earlier release.
func (p *Plan) Downgrade() bool { return newer(p.From, p.To) }

// step is an object to apply, beside what the hub has of it.
type step struct {
	obj, live *unstructured.Unstructured
	// retired are the versions of a CRD in which objects may be stored, and which it drops.
	retired []string
}

// PlanInit plans an install. On a hub that has this release it completes it, and keeps its configuration.
func (i *Installer) PlanInit(ctx context.Context, options Options) (*Plan, error) {
	return i.plan(ctx, options, false)
}

// PlanUpgrade plans the move from the installed release to this one, in either direction.
func (i *Installer) PlanUpgrade(ctx context.Context, options Options) (*Plan, error) {
	return i.plan(ctx, options, true)
}

func (i *Installer) plan(ctx context.Context, options Options, upgrade bool) (*Plan, error) {
	if err := errors.Join(options.validate(i.Namespace), i.checkServer()); err != nil {
		return nil, err
	}
	if err := i.checkAccess(ctx, options, upgrade); err != nil {
		return nil, err
	}
	all, err := i.readRecords(ctx)
	if err != nil {
		return nil, err
	}
	p, err := i.planManager(ctx, all, options, upgrade)
	if err != nil {
		return nil, err
	}
	bundles, err := i.Release.bundles(i.Namespace, p.ToImage, options, p.Config)
	if err != nil {
		return nil, err
	}
	objects, combineErr := combine(bundles)
	leave, shareErr := i.share(ctx, bundles, all)
	if err := errors.Join(combineErr, shareErr, i.checkNamespaces(ctx, objects)); err != nil {
		return nil, err
	}

	sortForApply(objects)
	var errs []error
	for _, obj := range objects {
		if ref := refOf(obj); leave[ref] != "" {
			p.Changes = append(p.Changes, Change{ref, Keep, leave[ref]})
		} else {
			errs = append(errs, i.planObject(ctx, p, obj, bundles[0].ships(ref)))
		}
	}
	p.planRemovals(bundles, all)
	return p, errors.Join(errs...)
}

// checkAccess checks that the hub has every kind, and that the user may write it.
func (i *Installer) checkAccess(ctx context.Context, options Options, upgrade bool) error {
	objects, err := i.Release.shipped(i.Namespace)
	if err != nil {
		return err
	}
	for _, provider := range options.Providers {
		objects = append(objects, provider.Objects...)
	}
	needs, err := i.resolve(objects)
	if upgrade {
		for n := range needs {
			needs[n].verbs += " delete"
		}
	}
	configMaps := schema.GroupResource{Resource: "configmaps"}
	needs = append(needs, need{configMaps, i.Namespace, "get create update patch"}, need{configMaps, "", "list"}, need{schema.GroupResource{Resource: "pods"}, i.Namespace, "list"})
	return errors.Join(err, i.checkPermissions(ctx, needs))
}

// planManager settles the versions, the image and the configuration.
func (i *Installer) planManager(ctx context.Context, all records, options Options, upgrade bool) (*Plan, error) {
	installed, found := all.find(owner{namespace: i.Namespace})
	p := &Plan{From: installed.version, To: i.Release.Version}
	sameRelease := p.From == p.To || p.From == manifests.PlaceholderVersion
	if upgrade && !found {
		return nil, fmt.Errorf("no manager is installed in %s: run `tenderctl init`, or name its namespace with --namespace", i.Namespace)
	} else if !upgrade && found && !sameRelease {
		return nil, fmt.Errorf("the manager in %s is %s, and this tenderctl is %s: see `tenderctl upgrade plan`", i.Namespace, p.From, p.To)
	}
	live, err := i.readConfig(ctx, i.Namespace)
	if err != nil {
		return nil, err
	}
	if p.Deployment, err = i.get(ctx, deploymentRef(i.Namespace)); err != nil {
		return nil, err
	}
	p.FromImage = imageOf(p.Deployment)

	// The image that is there stays, a mirror's for one, if it is known to be this release's.
	running := ""
	if p.Deployment != nil && cmp.Or(p.Deployment.GetAnnotations()[releaseAnnotation], p.From) == p.To {
		running = p.FromImage
	}
	var imageErr, configErr error
	p.ToImage, imageErr = i.Release.chooseImage(options.Image, running, i.Release.Image)
	p.Config, configErr = i.Release.planConfig(live, installed, options, upgrade)
	if err := errors.Join(configErr, imageErr); err != nil {
		return nil, err
	}

	overlaps, err := i.overlaps(ctx, p.Config.config.Cache, all)
	if len(overlaps) > 0 && !found {
		return nil, fmt.Errorf("%s, with --config here and `tenderctl config set` there", overlaps[0])
	}
	p.Warnings = slices.Concat(p.Config.Warnings, podWarnings(i.Namespace, p.Config.config), overlaps)
	return p, err
}

// planObject finds out what applying an object would do, and whether the hub would accept it.
func (i *Installer) planObject(ctx context.Context, p *Plan, obj *unstructured.Unstructured, ours bool) error {
	ref := refOf(obj)
	live, err := i.get(ctx, ref)
	if err != nil {
		return err
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%s is being deleted: wait until it is gone, or finish that with `tenderctl delete`", ref)
	}
	if ours && live != nil {
		keepUserFields(obj, live)
	}
	s := step{obj: obj, live: live}
	if s.retired, err = retiredVersions(obj, live); err != nil {
		return err
	}
	p.steps = append(p.steps, s)
	if len(s.retired) > 0 {
		p.Changes = append(p.Changes, Change{ref, Update, "rewrites its objects first, since it drops the stored version " + abridge(s.retired)})
		return nil
	}

	entry, before, after, err := i.applier().Diff(ctx, obj.DeepCopy(), ssa.DefaultDiffOptions())
	change := Change{Object: ref, Action: Update}
	switch {
	case live == nil && (err == nil || absent(err)): // Its namespace or its kind may come with it.
		change.Action = Create
	case byKubectl(live) && (err == nil && entry.Action == ssa.UnchangedAction || apierrors.IsInvalid(err) && ours):
		// Until then, kubectl's old ports stand beside the new ones, so a dry run may fail.
		change.Detail = "takes it over from kubectl"
	case err != nil:
		return fmt.Errorf("the hub would refuse %s: %w", ref, cmp.Or(errors.Unwrap(err), err))
	case entry.Action == ssa.UnchangedAction:
		change.Action = Unchanged
	case before != nil:
		after.SetGeneration(before.GetGeneration())
		after.Object["status"] = before.Object["status"]
		change.Detail = abridge(slices.DeleteFunc(changedFields("", before.Object, after.Object), func(path string) bool { return path == "status" }))
	}
	p.Changes = append(p.Changes, change)
	return nil
}

// planRemovals finds what the bundles' owners installed earlier and ship no more.
func (p *Plan) planRemovals(bundles []bundle, all records) {
	var owners []owner
	for _, b := range bundles {
		owners = append(owners, b.record.owner)
	}
	for _, b := range bundles {
		earlier, _ := all.find(b.record.owner)
		during, after := b.record, b.record
		during.objects = slices.Concat(earlier.objects, b.record.objects)
		for _, ref := range earlier.objects {
			other, used := all.user(ref, owners...)
			switch {
			case slices.ContainsFunc(bundles, func(b bundle) bool { return b.ships(ref) }):
			case used:
				p.Changes = append(p.Changes, Change{ref, Keep, "no longer shipped, but " + other.String() + " uses it"})
			case ref.holdsData():
				// It stays on record, for delete to find.
				after.objects = append(slices.Clone(after.objects), ref)
				p.Changes = append(p.Changes, Change{ref, Keep, "no longer shipped, but it may hold data"})
			default:
				p.Changes = append(p.Changes, Change{Object: ref, Action: Remove})
			}
		}
		p.during, p.after = append(p.during, during), append(p.after, after)
	}
}
