package fluentbit

import (
	"fmt"
	"reflect"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Pipeline is the part of the configuration file that depends on the Cluster and the settings.
type Pipeline struct {
	fields  section
	outputs []section
}

// Build does the work of [Render] up to writing the YAML, which takes most of the time. It fails for the same reasons.
func Build(cluster *fleetv1.Cluster, settings configv1.FluentBit) (Pipeline, error) {
	fields, err := clusterFieldsFilter(cluster, settings)
	if err != nil {
		return Pipeline{}, fmt.Errorf("controllers.cluster.fluentBit, %w", err)
	}
	pipeline := Pipeline{fields: fields}
	for i, configured := range settings.Outputs {
		out, err := renderOutput(cluster, configured, settings.BufferMB)
		if err != nil {
			return Pipeline{}, fmt.Errorf("controllers.cluster.fluentBit.outputs[%d], %w", i, err)
		}
		pipeline.outputs = append(pipeline.outputs, out)
	}
	return pipeline, nil
}

// Equal reports whether two pipelines give the same file.
func (p Pipeline) Equal(other Pipeline) bool { return reflect.DeepEqual(p, other) }
