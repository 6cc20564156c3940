package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
	// Detail explains an Update that has more to it than its fields, and gives the reason for a Keep.
	Detail string
	// Fields has every field that an Update changes.
	Fields []FieldChange
	// KeptEdits has the user's edits that stay in place of a shipped value. Old is the user's value, and New is the shipped one.
	KeptEdits []FieldChange
}

// Plan is an install, an upgrade or a downgrade that has passed its checks.
type Plan struct {
	// From and FromImage are empty on a hub without this manager.
	From, To           string
	FromImage, ToImage string
	Config             *ConfigChange
	// Customization lists the flags and patch files that are stored on the hub, or are about to be.
	Customization []CustomizationChange
	Changes       []Change
	// Deployment is the manager's live Deployment, or nil.
	Deployment *unstructured.Unstructured
	Warnings   []string
	// RestoreOnly is true if the plan only restores the configuration, and leaves the installed release as it is.
	RestoreOnly bool

	steps []step
	// customization is what the hub stores afterwards.
	customization Customization
	// interimRecords list what the hub may hold while the plan is being applied, and finalRecords what it holds afterwards.
	interimRecords, finalRecords records
}

// Downgrade reports whether the plan goes to an earlier release.
func (p *Plan) Downgrade() bool { return isNewer(p.From, p.To) }

// PlanInit plans an install. If the hub already has this release, the plan completes the install and keeps the configuration.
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
	if err != nil || p.RestoreOnly {
		return p, err
	}
	stored, err := i.readCustomization(ctx)
	if err != nil {
		return nil, err
	}
	want, err := i.Distribution.desire(i.Namespace, options, stored, p.ToImage, p.Config)
	if err != nil {
		return nil, err
	}
	if err := i.checkNamespaces(ctx, want.objects); err != nil {
		return nil, err
	}
	p.customization, p.Customization = want.customization, diffCustomizations(stored, want.customization)
	p.Warnings = slices.Concat(p.Warnings, i.pullSecretWarnings(ctx, want.customization.ImagePullSecrets), want.warnings)

	var errs []error
	others := all.without(want.records...)
	for _, obj := range want.objects {
		errs = append(errs, i.planObject(ctx, p, *want.shipments[refOf(obj)], all, others))
	}
	p.planRemovals(want, all, others)
	return p, errors.Join(errs...)
}

// planManager decides on the versions, the image and the configuration.
func (i *Installer) planManager(ctx context.Context, all records, options Options, upgrade bool) (*Plan, error) {
	installed, found := all.find(owner{namespace: i.Namespace})
	p := &Plan{From: installed.version, To: i.Distribution.Version}
	if upgrade && !found {
		return nil, fmt.Errorf("no manager is installed in %s: run `tenderctl init`, or name its namespace with --namespace", i.Namespace)
	}
	stored, err := i.readConfig(ctx, installed)
	if err != nil {
		return nil, err
	}
	if p.Deployment, err = i.get(ctx, deploymentRef(i.Namespace)); err != nil {
		return nil, err
	}
	p.FromImage = imageOf(p.Deployment)
	if sameRelease := p.From == p.To || p.From == manifests.PlaceholderVersion; !upgrade && found && !sameRelease {
		return i.planInitOfAnotherRelease(p, stored, options)
	}

	var imageWarnings []string
	var imageErr, configErr error
	p.ToImage, imageWarnings, imageErr = i.Distribution.chooseImage(options.Image, p.Deployment, p.From)
	p.Config, configErr = i.Distribution.planConfig(stored, installed, options, upgrade)
	if err := errors.Join(configErr, imageErr); err != nil {
		return nil, err
	}

	overlaps, err := i.findOverlappingManagers(ctx, p.Config.config.Cache, all)
	if len(overlaps) > 0 && !found {
		return nil, fmt.Errorf("%s, with --config here and `tenderctl config set` there", overlaps[0])
	}
	p.Warnings = slices.Concat(p.Config.Warnings, imageWarnings, overlaps)
	return p, err
}

// planInitOfAnotherRelease handles init on a hub that has a different release. init never upgrades, but it does restore a lost configuration.
func (i *Installer) planInitOfAnotherRelease(p *Plan, stored storedConfig, options Options) (*Plan, error) {
	mismatch := fmt.Sprintf("the manager in %s is %s, and this tenderctl is %s", i.Namespace, p.From, p.To)
	switch {
	case !stored.restored:
		return nil, fmt.Errorf("%s: see `tenderctl upgrade plan`", mismatch)
	case options.Config != nil || options.URL != "" || options.ServiceType != "" || len(options.Providers) > 0,
		len(options.Unset) > 0 || !options.isEmpty():
		return nil, fmt.Errorf("%s: run `tenderctl init` without flags to restore its configuration, or see `tenderctl upgrade plan`", mismatch)
	}
	p.RestoreOnly, p.To, p.ToImage, p.Config = true, p.From, p.FromImage, stored.restoreOnly(p.From)
	p.Warnings = slices.Concat(p.Config.Warnings, []string{mismatch + ", so nothing else is changed: see `tenderctl upgrade plan`"})
	return p, nil
}

// planRemovals finds the objects that the release or a provider installed earlier and no longer ships.
func (p *Plan) planRemovals(want *desired, all, others records) {
	for _, r := range want.records {
		earlier, _ := all.find(r.owner)
		during, after := r, r
		during.objects = slices.Concat(earlier.objects, r.objects)
		for _, ref := range earlier.objects {
			switch other, used := others.userOf(ref); {
			case want.shipments[ref] != nil:
			case used:
				p.Changes = append(p.Changes, Change{Object: ref, Action: Keep, Detail: "no longer shipped, but " + other.String() + " uses it"})
			case ref.mayHoldData():
				// It stays in the record, so that `tenderctl delete` finds it.
				after.objects = append(slices.Clone(after.objects), ref)
				p.Changes = append(p.Changes, Change{Object: ref, Action: Keep, Detail: "no longer shipped, but it may hold data"})
			default:
				p.Changes = append(p.Changes, Change{Object: ref, Action: Remove})
			}
		}
		p.interimRecords, p.finalRecords = append(p.interimRecords, during), append(p.finalRecords, after)
	}
}
