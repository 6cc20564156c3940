package v1beta1

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ClusterController configures the cluster controller.
type ClusterController struct {
	// Whether it runs. Disabling it deletes nothing.
	Enabled bool `json:"enabled" default:"true" class:"rebuild"`
	// How many Clusters it reconciles concurrently.
	Concurrency int32 `json:"concurrency" default:"50" minimum:"1" maximum:"1000" class:"rebuild"`
	// How long a plugin may take to reconcile one Cluster.
	PluginTimeout metav1.Duration `json:"pluginTimeout" default:"30s" minimum:"1s" maximum:"10m"`
	// Defaults for the fields that a GKE Cluster's spec does not set.
	GKE GKE `json:"gke"`
	// The Fluent Bit configuration that clusters other than GKE receive.
	FluentBit FluentBit `json:"fluentBit"`
}

// GKE holds the fleet's defaults for GKE clusters.
type GKE struct {
	// The project of new clusters. If empty, each Cluster must set its own.
	ProjectID string `json:"projectID"`
	// The region or zone of new clusters. If empty, each Cluster must set its own.
	Location string `json:"location"`
	// The machine type of new clusters.
	MachineType string `json:"machineType" default:"e2-standard-4"`
	// The disk size of new clusters' nodes.
	DiskSizeGB int32 `json:"diskSizeGB" default:"100" minimum:"10"`
	// The number of nodes in each zone of new clusters.
	NodeCount int32 `json:"nodeCount" default:"1" minimum:"1"`
	// The release channel of every cluster, including existing ones.
	ReleaseChannel string `json:"releaseChannel" default:"REGULAR" enum:"RAPID,REGULAR,STABLE,EXTENDED"`
}

// Validate checks the format of the project, the location and the machine type.
func (g GKE) Validate(path *field.Path) field.ErrorList {
	errs := ValidateProjectID(path.Child("projectID"), g.ProjectID)
	name := regexp.MustCompile(`^[a-z][-a-z0-9]{0,61}[a-z0-9]$`)
	if g.Location != "" && !name.MatchString(g.Location) {
		errs = append(errs, field.Invalid(path.Child("location"), g.Location, "must be a region or zone, such as europe-west1"))
	}
	if !name.MatchString(g.MachineType) {
		errs = append(errs, field.Invalid(path.Child("machineType"), g.MachineType, "must be a machine type, such as e2-standard-4"))
	}
	return errs
}

// ValidateProjectID checks the ID of a Google Cloud project, which may be empty.
func ValidateProjectID(path *field.Path, id string) field.ErrorList {
	if id == "" || regexp.MustCompile(`^([a-z][-.a-z0-9]{0,62}:)?[a-z][-a-z0-9]{0,28}[a-z0-9]$`).MatchString(id) {
		return nil
	}
	return field.ErrorList{field.Invalid(path, id, "must be a project's ID, such as acme-fleet, not its name or number")}
}

// FluentBit configures log shipping on edge clusters.
type FluentBit struct {
	// Whether the configuration is generated. Disabling it deletes nothing.
	Enabled bool `json:"enabled" default:"true"`
	// The Clusters that get it. An empty selector matches all of them, except GKE Clusters.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// The keys of the Cluster's labels to add to every log record. Its name and namespace are always added.
	RecordLabels []string `json:"recordLabels"`
	// The keys of the Cluster's spec.values to add to every log record.
	RecordValues []string `json:"recordValues"`
	// The megabytes of disk that each output may use on each node, to buffer logs while the network is down.
	BufferMB int32 `json:"bufferMB" default:"2048" minimum:"1"`
	// Where logs are sent. Each item has the name of a Fluent Bit output, and may have match, properties and lists.
	Outputs []FluentBitOutput `json:"outputs" default:"[{name: stdout, match: '*'}]"`
}

// Validate checks that there is at least one output.
func (f FluentBit) Validate(path *field.Path) field.ErrorList {
	if f.Enabled && len(f.Outputs) == 0 {
		return field.ErrorList{field.Required(path.Child("outputs"), "name at least one output, or set enabled: false")}
	}
	return nil
}

// FluentBitVariable is the pattern of a ${cluster...} in an output's property.
// Its groups are the variable and, if it has one, ":-" with its default.
const FluentBitVariable = `\$\{cluster\.(name|namespace|(?:labels|values)\.[^}:|]+)(:-[^}]*)?\}`

// FluentBitOutput is one destination for logs.
type FluentBitOutput struct {
	// Fluent Bit's name for the output, such as forward, loki, http or stackdriver.
	Name string `json:"name"`
	// Whether the output is one that your build of Fluent Bit has, and that Tender does not know.
	Custom bool `json:"custom,omitempty"`
	// The tags of the records that it receives. If empty, it receives all records.
	Match string `json:"match,omitempty"`
	// Its properties, as Fluent Bit names them. Values may use variables such as ${cluster.name}.
	Properties map[string]string `json:"properties,omitempty"`
	// Its properties that have several values, such as header.
	Lists map[string][]string `json:"lists,omitempty"`
}

// Validate checks that the output has a valid name, and that each property is set once and uses valid variables.
func (o FluentBitOutput) Validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	word := regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_.]*$`)
	if !word.MatchString(o.Name) {
		errs = append(errs, field.Invalid(path.Child("name"), o.Name, "must be the name of a Fluent Bit output, such as forward"))
	} else if !o.Custom {
		errs = validateOutputName(path.Child("name"), o.Name)
	}
	seen := map[string]bool{"name": true, "match": true}
	variable := regexp.MustCompile(FluentBitVariable)
	check := func(path *field.Path, key string, values ...string) {
		for _, value := range values {
			if strings.Contains(variable.ReplaceAllString(value, ""), "${cluster.") {
				errs = append(errs, field.Invalid(path.Key(key), field.OmitValueType{}, // The value may have a password.
					"may use ${cluster.name}, ${cluster.namespace}, ${cluster.labels.KEY} and ${cluster.values.KEY}, with :-default"))
			}
		}
		if !word.MatchString(key) {
			errs = append(errs, field.Invalid(path.Key(key), key, "must be the name of a property, such as tls.verify"))
		} else if seen[strings.ToLower(key)] {
			errs = append(errs,
				field.Invalid(path.Key(key), key, "is already set: Fluent Bit ignores letter case, and name and match have fields of their own"))
		}
		seen[strings.ToLower(key)] = true
	}
	for _, key := range slices.Sorted(maps.Keys(o.Properties)) {
		check(path.Child("properties"), key, o.Properties[key])
	}
	for _, key := range slices.Sorted(maps.Keys(o.Lists)) {
		check(path.Child("lists"), key, o.Lists[key]...)
	}
	return errs
}

// KubeconfigController configures the kubeconfig controller.
type KubeconfigController struct {
	// Whether it runs. Disabling it deletes nothing.
	Enabled bool `json:"enabled" default:"true" class:"rebuild"`
	// How many Clusters it reconciles concurrently.
	Concurrency int32 `json:"concurrency" default:"10" minimum:"1" maximum:"1000" class:"rebuild"`
	// How long a generated client certificate is valid. It is renewed halfway through.
	Validity metav1.Duration `json:"validity" default:"8760h" minimum:"2s"`
}
