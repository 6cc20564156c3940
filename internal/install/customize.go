package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// customizer applies a Customization to the manager's objects, and remembers what it did to each.
type customizer struct {
	namespace string
	// options are those of this command, and wanted also has what earlier commands stored.
	options Options
	wanted  Customization

	// patches has the patches that changed each object.
	patches map[Ref][]patch
	// requested has the fields that the flags of this command set. They replace the user's earlier edits of the live objects,
	// whereas an edit that the user makes later is kept in place of a stored value.
	requested map[Ref][]string
	warnings  []string
}

func newCustomizer(namespace string, options Options, wanted Customization) *customizer {
	return &customizer{namespace: namespace, options: options, wanted: wanted, patches: map[Ref][]patch{}, requested: map[Ref][]string{}}
}

// customize changes the objects in place.
func (c *customizer) customize(objects []*unstructured.Unstructured, cfg *configv1.ControllerManagerConfiguration) error {
	deployment := objects[slices.Index(refsOf(objects), deploymentRef(c.namespace))]
	if err := errors.Join(c.setFlags(deployment), c.applyPatches(objects)); err != nil {
		return err
	}
	if replicas, _, _ := unstructured.NestedInt64(deployment.Object, "spec", "replicas"); replicas > 1 && !cfg.LeaderElection.LeaderElect {
		return fmt.Errorf("%d replicas would all act at once, because leaderElection.leaderElect is false: set it to true, or use --replicas 1", replicas)
	}
	c.warnings = append(c.warnings, podWarnings(deployment, cfg)...)
	return nil
}

func (c *customizer) setFlags(deployment *unstructured.Unstructured) error {
	var errs []error
	set := func(path string, value any, requested bool) {
		errs = append(errs, unstructured.SetNestedField(deployment.Object, value, strings.Split(path, ".")...))
		if ref := refOf(deployment); requested {
			c.requested[ref] = append(c.requested[ref], path)
		}
	}
	if c.wanted.Replicas != nil {
		set("spec.replicas", int64(*c.wanted.Replicas), c.options.Replicas != nil)
	}
	var secrets []any
	for _, name := range c.wanted.ImagePullSecrets {
		secrets = append(secrets, map[string]any{"name": name})
	}
	if len(secrets) > 0 {
		set("spec.template.spec.imagePullSecrets", secrets, len(c.options.ImagePullSecrets) > 0)
	}
	return errors.Join(errs...)
}

func (c *customizer) applyPatches(objects []*unstructured.Unstructured) error {
	size := 0
	for _, file := range c.wanted.Patches {
		if size += len(file.Text); size > maxPatchBytes {
			return file.errorf(1, "with this file, the patches exceed the limit of %d KiB: shorten them, or drop one with --unset", maxPatchBytes>>10)
		}
		patches, err := file.parse()
		if err != nil {
			return err
		}
		for _, p := range patches {
			if err := c.applyPatch(p, objects); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *customizer) applyPatch(p patch, objects []*unstructured.Unstructured) error {
	targets, err := p.selectTargets(objects)
	if err != nil {
		return err
	}
	hasEffect := false
	for _, obj := range targets {
		ref := refOf(obj)
		patched, err := p.apply(obj)
		if err != nil {
			return err
		}
		var paths []string
		for _, change := range diffFields("", obj.Object, patched.Object) {
			paths = append(paths, strings.TrimSuffix(change.Path, "[]"))
		}
		if len(paths) == 0 {
			continue
		}
		if err := checkFieldsOfKind(patched); err != nil {
			return blame([]patch{p}, fmt.Errorf("the patch makes %s invalid: %w", ref, err))
		}
		if err := c.checkReservedFields(ref, paths); err != nil {
			return blame([]patch{p}, err)
		}
		obj.Object, c.patches[ref], hasEffect = patched.Object, append(c.patches[ref], p), true
		if p.file.path != "" {
			c.requested[ref] = append(c.requested[ref], paths...)
		}
	}
	if !hasEffect {
		c.warnings = append(c.warnings, p.file.position(p.body.Line)+": the patch changes nothing")
	}
	return nil
}

// checkFieldsOfKind refuses an unknown field, or a value of the wrong type. It needs no hub.
func checkFieldsOfKind(obj *unstructured.Unstructured) error {
	scheme := runtime.NewScheme()
	text, err := obj.MarshalJSON()
	if err := errors.Join(err, clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return err
	}
	_, _, err = serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode(text, nil, nil)
	return err
}

// checkReservedFields refuses a change to a field that has to follow the release or a flag.
func (c *customizer) checkReservedFields(ref Ref, changed []string) error {
	isDeployment := ref == deploymentRef(c.namespace)
	for _, reserved := range []struct {
		applies      bool
		path, advice string
	}{
		{isDeployment, managerContainerPath + ".image", "use --image, so that the image follows each upgrade"},
		{isDeployment, fieldPath("metadata.annotations", releaseAnnotation), "tenderctl needs that annotation, so add yours one by one"},
		{isDeployment && c.wanted.Replicas != nil, "spec.replicas", "--replicas sets it too, so remove one of them (--unset replicas drops the flag)"},
		{ref == deliveryServiceRef(c.namespace) && c.options.ServiceType != "", "spec.type", "--service-type sets it too, so remove one of them"},
		{ref.isCRD(), "spec", "every manager on the hub depends on it, so patch only a CRD's metadata"},
	} {
		if reserved.applies && overlapsAny(reserved.path, changed) {
			return fmt.Errorf("the patch changes %s of %s: %s", reserved.path, ref, reserved.advice)
		}
	}
	return nil
}

// dryRunInDefaultNamespace has the hub validate an object whose namespace does not exist yet. The hub would report only the missing
// namespace, so the dry run uses another. Any refusal but an invalid object may be particular to that namespace, and is ignored.
func (i *Installer) dryRunInDefaultNamespace(ctx context.Context, obj *unstructured.Unstructured) error {
	obj = obj.DeepCopy()
	obj.SetNamespace(metav1.NamespaceDefault)
	if err := i.Client.Create(ctx, obj, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)); apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) {
		return err
	}
	return nil
}
