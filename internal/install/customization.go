package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

const (
	// CustomizationConfigMap stores the Customization. It is in no record, so a release that does not know it leaves it alone.
	CustomizationConfigMap = "tender-customization"
	customizationKey       = "customization.yaml"

	// maxPatchBytes limits all patch files together, so that a patched object still fits in its baseline annotation.
	maxPatchBytes = 48 << 10
)

// The names of the flags that make up a Customization, which are also the values of --unset.
const (
	replicasFlag   = "replicas"
	pullSecretFlag = "image-pull-secret"
	patchFlag      = "patch"
)

// Customization is how the user wants the manager's objects to differ from the shipped ones.
// It is stored on the hub, and every later init and upgrade applies it again.
type Customization struct {
	Replicas         *int32   `json:"replicas,omitempty"`
	ImagePullSecrets []string `json:"imagePullSecrets,omitempty"`
	// Patches are applied in this order, after the other two.
	Patches []PatchFile `json:"patches,omitempty"`
}

// CustomizationChange says what a plan does with one flag or patch file.
type CustomizationChange struct {
	Action Action
	// Flag is the flag with its value, as in "--replicas 2".
	Flag string
}

func (c Customization) isEmpty() bool {
	return c.Replicas == nil && len(c.ImagePullSecrets) == 0 && len(c.Patches) == 0
}

func (c Customization) patchIndex(name string) int {
	return slices.IndexFunc(c.Patches, func(file PatchFile) bool { return file.Name == name })
}

// validateCustomization checks the flags of one command. The content of the patches is checked when they are applied.
func (o Options) validateCustomization() error {
	var errs []error
	given := o.Customization
	if given.Replicas != nil && *given.Replicas < 1 {
		errs = append(errs, fmt.Errorf("--replicas is %d: use 1 or more, or drop the stored number with --unset replicas", *given.Replicas))
	}
	for _, name := range given.ImagePullSecrets {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			errs = append(errs, fmt.Errorf("--image-pull-secret %q is not the name of a Secret: "+
				"name one in the manager's namespace, or drop the stored ones with --unset image-pull-secret", name))
		}
	}
	for n, file := range given.Patches {
		if given.patchIndex(file.Name) != n {
			errs = append(errs, fmt.Errorf("two patch files are named %s: rename one, because the hub stores them by name", file.Name))
		}
	}
	for _, what := range o.Unset {
		if what != replicasFlag && what != pullSecretFlag && what != patchFlag && !strings.HasPrefix(what, patchFlag+"=") {
			errs = append(errs, fmt.Errorf("--unset is %q: use replicas, image-pull-secret, patch=NAME, or patch for every patch", what))
		}
	}
	return errors.Join(errs...)
}

// updatedBy returns the Customization without what the options unset, and with what they set.
// A patch file replaces the stored one of the same name, and takes its place in the order.
func (c Customization) updatedBy(options Options) (next Customization, warnings []string) {
	c.Patches = slices.Clone(c.Patches)
	for _, what := range options.Unset {
		switch name, onePatch := strings.CutPrefix(what, patchFlag+"="); {
		case what == replicasFlag:
			c.Replicas = nil
		case what == pullSecretFlag:
			c.ImagePullSecrets = nil
		case what == patchFlag:
			c.Patches = nil
		case onePatch && c.patchIndex(patchName(name)) < 0:
			// This is not an error, because an interrupted run may already have dropped it.
			warnings = append(warnings, fmt.Sprintf("--unset %s drops nothing: no patch of that name is stored", what))
		default:
			c.Patches = slices.DeleteFunc(c.Patches, func(file PatchFile) bool { return file.Name == patchName(name) })
		}
	}
	given := options.Customization
	if given.Replicas != nil {
		c.Replicas = given.Replicas
	}
	if len(given.ImagePullSecrets) > 0 {
		c.ImagePullSecrets = slices.Compact(slices.Sorted(slices.Values(given.ImagePullSecrets)))
	}
	for _, file := range given.Patches {
		if n := c.patchIndex(file.Name); n >= 0 {
			c.Patches[n] = file
		} else {
			c.Patches = append(c.Patches, file)
		}
	}
	return c, warnings
}

// flags returns the flags that would produce the Customization, and the text of each patch file by its flag.
func (c Customization) flags() (flags []string, texts map[string]string) {
	if c.Replicas != nil {
		flags = append(flags, fmt.Sprintf("--%s %d", replicasFlag, *c.Replicas))
	}
	for _, name := range c.ImagePullSecrets {
		flags = append(flags, "--"+pullSecretFlag+" "+name)
	}
	texts = map[string]string{}
	for _, file := range c.Patches {
		flag := "--" + patchFlag + " " + file.Name
		flags, texts[flag] = append(flags, flag), file.Text
	}
	return flags, texts
}

func diffCustomizations(stored, next Customization) []CustomizationChange {
	oldFlags, oldTexts := stored.flags()
	newFlags, newTexts := next.flags()
	var changes []CustomizationChange
	for _, flag := range union(newFlags, oldFlags) {
		action := Keep
		switch {
		case !slices.Contains(oldFlags, flag):
			action = Create
		case !slices.Contains(newFlags, flag):
			action = Remove
		case oldTexts[flag] != newTexts[flag]:
			action = Update
		}
		changes = append(changes, CustomizationChange{action, flag})
	}
	return changes
}

func customizationRef(namespace string) Ref {
	return coreRef("ConfigMap", namespace, CustomizationConfigMap)
}

func (i *Installer) readCustomization(ctx context.Context) (Customization, error) {
	var stored Customization
	ref := customizationRef(i.Namespace)
	configMap, err := i.getConfigMap(ctx, ref)
	if configMap == nil {
		return stored, err
	}
	if err := yaml.UnmarshalStrict([]byte(configMap.Data[customizationKey]), &stored); err != nil {
		return stored, fmt.Errorf("reading %s of %s: %w\nCorrect it, or delete the ConfigMap and give the flags again", customizationKey, ref, err)
	}
	return stored, nil
}

// pullSecretWarnings names the Secrets that do not exist. A user who may not read Secrets gets no warning.
func (i *Installer) pullSecretWarnings(ctx context.Context, names []string) []string {
	var warnings []string
	for _, name := range names {
		secret := coreRef("Secret", i.Namespace, name)
		if live, err := i.get(ctx, secret); live == nil && err == nil {
			warnings = append(warnings, fmt.Sprintf("%s of --image-pull-secret does not exist: create it, or the image may not be pulled", secret))
		}
	}
	return warnings
}

// configMap returns the ConfigMap that stores the Customization.
func (c Customization) configMap(namespace string) *unstructured.Unstructured {
	text, _ := yaml.Marshal(c) // Numbers and strings always encode.
	return newConfigMap(customizationRef(namespace), map[string]any{customizationKey: string(text)})
}

func (i *Installer) writeCustomization(ctx context.Context, p *Plan) error {
	switch {
	case len(p.Customization) == 0: // Nothing is stored, and nothing is to be.
		return nil
	case p.customization.isEmpty():
		return i.delete(ctx, customizationRef(i.Namespace))
	}
	return i.writeConfigMap(ctx, p.customization.configMap(i.Namespace))
}
