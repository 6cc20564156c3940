// Package fluentbit generates the Fluent Bit configuration of a cluster.
//
// The hub's configuration lists the outputs, whose properties may refer to a Cluster's labels and values. Most of this package
// makes sure that Fluent Bit reads such a value as plain text. Each property has its own syntax: a comma separates Loki's labels,
// for example, and a space ends a URI. A value is escaped where the syntax allows that, and refused with an explanation where it does not.
package fluentbit

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Namespace, ConfigMap and Key say where the configuration is stored on a cluster.
const (
	Namespace = "logging"
	ConfigMap = "fluent-bit"
	Key       = "fluent-bit.yaml"
)

// stateDir holds the read offsets and the buffered logs. It is a folder on the node, so that they survive the pod.
const stateDir = "/var/lib/fluent-bit"

// configFile is the layout of Fluent Bit's YAML configuration.
type configFile struct {
	Env      section `yaml:"env"`
	Service  section `yaml:"service"`
	Pipeline struct {
		Inputs  []section `yaml:"inputs"`
		Filters []section `yaml:"filters"`
		Outputs []section `yaml:"outputs"`
	} `yaml:"pipeline"`
}

// Render returns the configuration file for a Cluster. It fails if an output refers to a label or value that
// the Cluster does not have, or if Fluent Bit would misread a value and offers no way to escape it.
func Render(cluster *fleetv1.Cluster, settings configv1.FluentBit) (string, error) {
	pipeline, err := Build(cluster, settings)
	if err != nil {
		return "", err
	}
	f := configFile{Env: escapeVariables(), Service: serviceSection()}
	f.Pipeline.Inputs = []section{containerLogsInput()}
	f.Pipeline.Filters = []section{podMetadataFilter(), pipeline.fields}
	f.Pipeline.Outputs = pipeline.outputs
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(f), encoder.Close()); err != nil {
		return "", fmt.Errorf("writing Fluent Bit's configuration: %w", err)
	}
	return text.String(), nil
}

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

func serviceSection() section {
	return section{
		scalar("flush", "5"),
		// The HTTP server has no authentication, so it listens on loopback. The reloader and the probes run inside the pod.
		scalar("http_server", "on"),
		scalar("http_listen", "127.0.0.1"),
		scalar("http_port", "2020"),
		scalar("hot_reload", "on"),
		// With this on, a reload would wait for all retries to end, even those of the broken output that the reload is meant to fix.
		scalar("hot_reload.ensure_thread_safety", "off"),
		// If a reload takes more than this many seconds, Fluent Bit exits and the kubelet restarts it.
		scalar("hot_reload.timeout", "300"),
		// This is the longest wait between two retries, in seconds, so delivery resumes soon after an outage.
		scalar("scheduler.cap", "300"),
		scalar("storage.path", stateDir+"/buffer"),
		scalar("storage.max_chunks_up", "32"),
		scalar("storage.backlog.mem_limit", "16M"),
		// A chunk gets its checksum only when it is closed. With checksums on, every chunk that was open at a power cut would be discarded.
		scalar("storage.checksum", "off"),
		// Fluent Bit waits until a chunk is written to the disk when it closes the chunk.
		scalar("storage.sync", "full"),
		scalar("storage.delete_irrecoverable_chunks", "on"),
	}
}

func containerLogsInput() section {
	return section{
		scalar("name", "tail"),
		scalar("tag", "kube.*"),
		scalar("path", "/var/log/containers/*.log"),
		// Without this, Fluent Bit would read each line that its stdout output prints, and print it again.
		scalar("exclude_path", "/var/log/containers/fluent-bit-*_"+Namespace+"_*.log"),
		scalar("multiline.parser", "docker, cri"),
		scalar("db", stateDir+"/tail.db"),
		scalar("read_from_head", "on"),
		scalar("buffer_max_size", "256K"),
		scalar("skip_long_lines", "on"),
		scalar("storage.type", "filesystem"),
	}
}

func podMetadataFilter() section {
	return section{scalar("name", "kubernetes"), scalar("match", "kube.*"), scalar("buffer_size", "256K"), scalar("annotations", "off")}
}

// clusterFieldsFilter adds the Cluster's name, namespace and chosen labels and values to each record. It uses record_modifier
// instead of modify, because modify compiles every value as a regular expression, and a value such as "*" would stop Fluent Bit.
func clusterFieldsFilter(cluster *fleetv1.Cluster, settings configv1.FluentBit) (section, error) {
	fields := [][2]string{{"cluster_name", cluster.Name}, {"cluster_namespace", cluster.Namespace}}
	for _, key := range settings.RecordLabels {
		fields = append(fields, [2]string{"cluster_label_" + key, cluster.Labels[key]})
	}
	for _, key := range settings.RecordValues {
		fields = append(fields, [2]string{"cluster_value_" + key, cluster.Spec.Values[key]})
	}
	var records []string
	for _, field := range fields {
		name, value := field[0], field[1]
		if value == "" {
			continue
		}
		record, err := joinTwoWords(plainText(name), plainText(value))
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", name, err)
		}
		records = append(records, record.encode())
	}
	return section{scalar("name", "record_modifier"), scalar("match", "*"), list("record", records)}, nil
}
