package install

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drone/envsubst/v2"
	"github.com/drone/envsubst/v2/parse"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/yamltext"
)

// providerLabel holds the name of a provider on the objects of its bundle, as it does for clusterctl.
const providerLabel = "cluster.x-k8s.io/provider"

var (
	// crdDocument matches text, because a document may not be valid YAML until its variables are substituted.
	crdDocument = regexp.MustCompile(`(?m)^kind:\s*["']?CustomResourceDefinition\b`)
	// spacedVariable matches ${ NAME } with spaces, which clusterctl accepts.
	spacedVariable = regexp.MustCompile(`\$\{ *(\w+) *\}`)
)

// ProviderFile is a provider's bundle as it is published.
type ProviderFile struct {
	// Name may be empty. The name then comes from the bundle's provider label, or else from the file's name.
	Name, Path string
	Data       []byte
}

// Provider is a bundle whose variables have been substituted.
type Provider struct {
	Name    string
	Objects []*unstructured.Unstructured
}

// ReadProviders substitutes each bundle's ${VARIABLES} from lookup, as clusterctl does, except in CRDs. The error lists every problem and
// every missing variable.
func ReadProviders(files []ProviderFile, lookup func(string) (string, bool)) ([]Provider, error) {
	var providers []Provider
	var errs []error
	for _, file := range files {
		provider, err := readProvider(file, lookup)
		if err != nil {
			errs = append(errs, fmt.Errorf("provider %s: %w", file.Path, err))
		}
		providers = append(providers, provider)
	}
	return providers, errors.Join(errs...)
}

func readProvider(file ProviderFile, lookup func(string) (string, bool)) (Provider, error) {
	text, err := yamltext.Normalize(file.Data)
	if err != nil {
		return Provider{}, err
	}
	var objects []*unstructured.Unstructured
	var errs []error
	missing := sets.New[string]()
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Provider{}, err
		}
		filled, unset, err := substituteVariables(string(document), lookup)
		if missing.Insert(unset...); err == nil && len(unset) == 0 {
			var found []*unstructured.Unstructured
			found, err = decodeObjects(filled)
			objects = append(objects, found...)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("document %d: %w", number, err))
		}
	}
	if missing.Len() > 0 {
		errs = append(errs, fmt.Errorf("these variables have no default, so set them in the environment: %s", strings.Join(sets.List(missing), ", ")))
	}
	if len(errs) > 0 {
		return Provider{}, errors.Join(errs...)
	}
	if len(objects) == 0 {
		return Provider{}, errors.New("it holds no objects")
	}
	name, err := providerName(file, objects)
	return Provider{Name: name, Objects: objects}, err
}

func providerName(file ProviderFile, objects []*unstructured.Unstructured) (string, error) {
	labelled := sets.New[string]()
	for _, obj := range objects {
		// A CRD may have been copied from another provider's bundle, along with its label.
		if name := obj.GetLabels()[providerLabel]; name != "" && !refOf(obj).isCRD() {
			labelled.Insert(name)
		}
	}
	names := sets.List(labelled)
	if file.Name == "" && len(names) > 1 {
		return "", fmt.Errorf("it is labelled as %s: name it with --provider NAME=FILE", strings.Join(names, " and "))
	}
	name := cmp.Or(file.Name, strings.Join(names, ""), strings.TrimSuffix(filepath.Base(file.Path), filepath.Ext(file.Path)))
	if len(validation.IsDNS1123Label(name)) > 0 {
		return "", fmt.Errorf("%q cannot be its name: give one of lower-case letters, digits and dashes with --provider NAME=FILE", name)
	}
	return name, nil
}

// substituteVariables substitutes the variables of one document. It also returns the names of those that have neither a value nor a default.
func substituteVariables(document string, lookup func(string) (string, bool)) (filled string, unset []string, err error) {
	if crdDocument.MatchString(document) || parsesAsCRD(document) {
		return document, nil, nil
	}
	document = spacedVariable.ReplaceAllString(document, "$${$1}")
	tree, err := parse.Parse(document)
	if err != nil {
		return "", nil, fmt.Errorf("a ${...} is malformed (%w): write $${ for a literal one", err)
	}
	filled, err = envsubst.Eval(document, func(name string) string {
		value, _ := lookup(name)
		return value
	})
	return filled, unsetVariables(tree.Root, lookup), err
}

// parsesAsCRD recognizes a CRD whose kind is not at the start of a line, as in JSON.
func parsesAsCRD(document string) bool {
	var head struct{ Kind string }
	return yaml.Unmarshal([]byte(document), &head) == nil && head.Kind == "CustomResourceDefinition"
}

func unsetVariables(node parse.Node, lookup func(string) (string, bool)) []string {
	var children []parse.Node
	var unset []string
	switch node := node.(type) {
	case *parse.ListNode:
		children = node.Nodes
	case *parse.FuncNode:
		value, set := lookup(node.Param)
		hasDefault := slices.Contains([]string{"=", ":=", ":-"}, node.Name)
		if !set && !hasDefault {
			unset = append(unset, node.Param)
		}
		if !hasDefault || value == "" {
			children = node.Args
		}
	}
	for _, child := range children {
		unset = append(unset, unsetVariables(child, lookup)...)
	}
	return unset
}

// decodeObjects returns the object in a document, or the items if it is a list. An empty document has none.
func decodeObjects(document string) ([]*unstructured.Unstructured, error) {
	data, err := yaml.YAMLToJSONStrict([]byte(document))
	if err != nil {
		return nil, yamltext.WithoutValues(err)
	} else if string(data) == "null" {
		return nil, nil
	}
	obj := &unstructured.Unstructured{}
	// The decoder's own error quotes the whole document, which may be a Secret.
	if obj.UnmarshalJSON(data) != nil {
		return nil, errors.New("it is not a Kubernetes object: it needs an apiVersion and a kind")
	}
	objects := []*unstructured.Unstructured{obj}
	if obj.IsList() {
		objects = nil
		err = obj.EachListItem(func(item runtime.Object) error {
			objects = append(objects, item.(*unstructured.Unstructured))
			return nil
		})
	}
	for _, obj := range objects {
		if obj.GetAPIVersion() == "" || obj.GetKind() == "" || obj.GetName() == "" {
			return nil, fmt.Errorf("%s needs an apiVersion, a kind and a metadata.name", cmp.Or(obj.GetKind(), "an object"))
		}
		// Generators leave an empty status in CRDs, which only the API server may set.
		delete(obj.Object, "status")
	}
	return objects, err
}
