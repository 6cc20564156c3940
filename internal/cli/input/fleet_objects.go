package input

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/yamltext"
	"github.com/tenderfleet/tender/manifests"
)

// FleetObjects returns the files' objects by namespace. It passes over the kinds that are not Tender's.
func FleetObjects(files *Files, defaultNamespace string) (map[string]*ops.Files, error) {
	r := &fleetFileReader{files: files, namespace: defaultNamespace, found: map[string]*ops.Files{}, seen: map[manifest.ID]manifest.Place{}}
	for document, err := range yamltext.Stream(files.Joined(), maxExpandedText) {
		if err == nil {
			err = r.add(document.Root)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(r.seen) == 0 {
		return nil, errors.New("the files have no SyncedObject, Cluster or RolloutStrategy: to compare an application's own manifests, " +
			"use `tenderctl sync NAME -f PATH --dry-run --diff`")
	}
	return r.found, nil
}

type fleetFileReader struct {
	files     *Files
	namespace string
	found     map[string]*ops.Files
	seen      map[manifest.ID]manifest.Place
}

func (r *fleetFileReader) add(node *yamlv3.Node) error {
	at := ops.WrittenAt{Place: r.files.Place(manifest.Place{Line: node.Line}), Node: node}
	var object unstructured.Unstructured
	text, err := yamlv3.Marshal(node)
	if err == nil {
		text, err = yaml.YAMLToJSON(text)
	}
	if err != nil {
		if fault := manifest.CheckYAML(node); fault != nil {
			return fmt.Errorf("%s: %s", r.files.Place(manifest.Place{Line: fault.Line}), fault.Cause)
		}
		return fmt.Errorf("%s: %w", at.Place, yamltext.WithoutValues(err))
	}
	_ = utiljson.Unmarshal(text, &object.Object) // What is not an object is not Tender's.
	if object.IsList() {
		for _, item := range ops.ChildOf(node, "items").Content {
			if err := r.add(item); err != nil {
				return err
			}
		}
		return nil
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), r.namespace))
	isSyncable := object.GetKind() == "Secret" && object.GetLabels()[fleetv1.SyncableLabel] == "true"
	if !isSyncable && !strings.HasPrefix(object.GetAPIVersion(), fleetv1.Group+"/") {
		return nil
	}
	if r.found[object.GetNamespace()] == nil {
		r.found[object.GetNamespace()] = &ops.Files{}
	}
	if isSyncable {
		r.found[object.GetNamespace()].SyncableSecrets = append(r.found[object.GetNamespace()].SyncableSecrets, object.GetName())
		return nil
	}
	if err := r.addOurs(&object, at); err != nil {
		return fmt.Errorf("%s: %s %s: %w", at.Place, object.GetKind(), object.GetName(), err)
	}
	return nil
}

func (r *fleetFileReader) addOurs(object *unstructured.Unstructured, at ops.WrittenAt) (err error) {
	id, found := manifest.ID{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}, r.found[object.GetNamespace()]
	if first, repeated := r.seen[id]; repeated {
		return fmt.Errorf("it is defined twice: remove one of them (the first is at %s)", first)
	}
	switch r.seen[id] = at.Place; {
	case object.GetAPIVersion() != fleetv1.GroupVersion.String():
		return fmt.Errorf("its apiVersion must be %s", fleetv1.GroupVersion)
	case id.Name == "":
		return errors.New("it has no metadata.name")
	case len(validation.IsDNS1123Subdomain(id.Name)) > 0:
		return errors.New("that cannot be a name: use lower-case letters, digits, - and dots, with a letter or a digit at each end")
	case id.Kind == fleetv1.SyncedObjectKind:
		found.SyncedObjects, err = appendDecoded(found.SyncedObjects, &fleetv1.SyncedObject{}, object, at)
	case id.Kind == fleetv1.ClusterKind:
		found.Clusters, err = appendDecoded(found.Clusters, &fleetv1.Cluster{}, object, at)
	case id.Kind == fleetv1.RolloutStrategyKind:
		found.Strategies, err = appendDecoded(found.Strategies, &fleetv1.RolloutStrategy{}, object, at)
	case id.Kind != fleetv1.SyncedObjectRevisionKind && id.Kind != fleetv1.RolloutRequestKind:
		return errors.New("there is no such kind: use SyncedObject, Cluster or RolloutStrategy")
	}
	return err
}

// appendDecoded checks an object against its CRD's schema and adds the defaults, which a dry run on the hub would need the right to write for.
func appendDecoded[T metav1.Object](list []ops.InFile[T], typed T, object *unstructured.Unstructured, at ops.WrittenAt) ([]ops.InFile[T], error) {
	schemas, err := crdSchemas()
	if err != nil {
		return nil, err
	}
	schema := schemas[object.GetKind()]
	// An object that was exported from the hub has these.
	delete(object.Object, "status")
	object.SetUID("")
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, schema.structural)
	defaulting.Default(object.Object, schema.structural)
	if problems := schema.validator.Validate(object.Object).Errors; len(problems) > 0 {
		// An archive that is not base64 is quoted whole, and may be the plain text of a Secret.
		archive, _, _ := unstructured.NestedString(object.Object, "spec", "archive")
		return nil, errors.New(strings.NewReplacer(" in body", "", "byte: "+strconv.Quote(archive), "byte").Replace(errors.Join(problems...).Error()))
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true)
	return append(list, ops.InFile[T]{Object: typed, WrittenAt: at}), err
}

type crdSchema struct {
	structural *structuralschema.Structural
	validator  *validate.SchemaValidator
}

// crdSchemas returns the schemas of this release's CRDs, by kind.
var crdSchemas = sync.OnceValues(func() (map[string]crdSchema, error) {
	objects, err := manifests.Objects(manifests.Namespace)
	schemas := map[string]crdSchema{}
	for i := 0; i < len(objects) && err == nil; i++ {
		if objects[i].GetKind() != "CustomResourceDefinition" {
			continue
		}
		var (
			crd        apiextensionsv1.CustomResourceDefinition
			properties apiextensions.JSONSchemaProps
			structural *structuralschema.Structural
		)
		if err = runtime.DefaultUnstructuredConverter.FromUnstructured(objects[i].Object, &crd); err == nil {
			err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &properties, nil)
		}
		if err == nil {
			structural, err = structuralschema.NewStructural(&properties)
		}
		if err == nil {
			schemas[crd.Spec.Names.Kind] = crdSchema{structural, validate.NewSchemaValidator(structural.ToKubeOpenAPI(), nil, "", strfmt.Default)}
		}
	}
	return schemas, err
})
