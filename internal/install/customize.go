package install

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/kube/scheme"
)

// customize applies the flags and the patches to the manager's objects.
func (want *desired) customize(cfg *configv1.ControllerManagerConfiguration) error {
	deployment := want.shipments[deploymentRef(want.namespace)]
	if serviceType := want.options.ServiceType; serviceType != "" {
		want.shipments[deliveryServiceRef(want.namespace)].set("spec", "type", string(serviceType), false)
	}
	if replicas := want.customization.Replicas; replicas != nil {
		deployment.set("spec", "replicas", int64(*replicas), want.options.Replicas != nil)
	}
	var secrets []any
	for _, name := range want.customization.ImagePullSecrets {
		secrets = append(secrets, map[string]any{"name": name})
	}
	if len(secrets) > 0 {
		deployment.set("spec.template.spec", "imagePullSecrets", secrets, len(want.options.ImagePullSecrets) > 0)
	}
	if err := want.applyPatches(); err != nil {
		return err
	}
	if replicas, _, _ := unstructured.NestedInt64(deployment.obj.Object, "spec", "replicas"); replicas > 1 && !cfg.LeaderElection.LeaderElect {
		return fmt.Errorf("%d replicas would all act at once, because leaderElection.leaderElect is false: set it to true, or use --replicas 1", replicas)
	}
	want.warnings = append(want.warnings, podWarnings(deployment.obj, cfg)...)
	return nil
}

// set gives a field the value of a flag. The field's parent must be one that the release ships.
func (s *shipment) set(parent, field string, value any, requested bool) {
	membersAt(s.obj.Object, parent).values[field] = value
	if requested {
		s.requestedFields = append(s.requestedFields, fieldPath(parent, field))
	}
}

func (want *desired) applyPatches() error {
	size := 0
	for _, file := range want.customization.Patches {
		if size += len(file.Text); size > maxPatchBytes {
			return file.errorf(1, "with this file, the patches exceed the limit of %d KiB: shorten them, or drop one with --unset", maxPatchBytes>>10)
		}
		patches, err := file.parse()
		if err != nil {
			return err
		}
		for _, p := range patches {
			if err := want.applyPatch(p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (want *desired) applyPatch(p patch) error {
	targets, err := p.selectTargets(want.objects)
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
		if err := want.checkReservedFields(ref, paths); err != nil {
			return blame([]patch{p}, err)
		}
		s := want.shipments[ref]
		obj.Object, s.patches, hasEffect = patched.Object, append(s.patches, p), true
		if p.file.path != "" {
			s.requestedFields = append(s.requestedFields, paths...)
		}
	}
	if !hasEffect {
		want.warnings = append(want.warnings, p.file.position(p.body.Line)+": the patch changes nothing")
	}
	return nil
}

// checkFieldsOfKind refuses an unknown field, or a value of the wrong type. It needs no hub.
func checkFieldsOfKind(obj *unstructured.Unstructured) error {
	text, err := obj.MarshalJSON()
	if err == nil {
		_, _, err = serializer.NewCodecFactory(scheme.New(), serializer.EnableStrict).UniversalDeserializer().Decode(text, nil, nil)
	}
	return err
}

// checkReservedFields refuses a change to a field that has to follow the release or a flag.
func (want *desired) checkReservedFields(ref Ref, changed []string) error {
	isDeployment := ref == deploymentRef(want.namespace)
	for _, reserved := range []struct {
		applies      bool
		path, advice string
	}{
		{isDeployment, managerContainerPath + ".image", "use --image, so that the image follows each upgrade"},
		{isDeployment, fieldPath("metadata.annotations", releaseAnnotation), "tenderctl needs that annotation, so add yours one by one"},
		{
			isDeployment && want.customization.Replicas != nil, "spec.replicas",
			"--replicas sets it too, so remove one of them (--unset replicas drops the flag)",
		},
		{ref == deliveryServiceRef(want.namespace) && want.options.ServiceType != "", "spec.type", "--service-type sets it too, so remove one of them"},
		{ref.isCRD(), "spec", "every manager on the hub depends on it, so patch only a CRD's metadata"},
	} {
		if reserved.applies && overlapsAny(reserved.path, changed) {
			return fmt.Errorf("the patch changes %s of %s: %s", reserved.path, ref, reserved.advice)
		}
	}
	return nil
}
