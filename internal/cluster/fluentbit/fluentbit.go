// Package fluentbit writes a cluster's Fluent Bit configuration.
package fluentbit

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Where the configuration is on a cluster.
const (
	Namespace = "logging"
	ConfigMap = "fluent-bit"
	Key       = "fluent-bit.yaml"
)

// stateDir is a folder on the node, so that offsets and buffered logs outlive the pod.
const stateDir = "/var/lib/fluent-bit"

type file struct {
	Env      section `yaml:"env"`
	Service  section `yaml:"service"`
	Pipeline struct {
		Inputs  []section `yaml:"inputs"`
		Filters []section `yaml:"filters"`
		Outputs []section `yaml:"outputs"`
	} `yaml:"pipeline"`
}

// Render returns the configuration file. It fails if an output needs a label or value that the Cluster lacks,
// or if Fluent Bit would misread some text and has no way to escape it.
func Render(cluster *fleetv1.Cluster, settings configv1.FluentBit) (string, error) {
	pipeline, err := Build(cluster, settings)
	if err != nil {
		return "", err
	}
	f := file{Env: escapeVariables(), Service: service()}
	f.Pipeline.Inputs = []section{containerLogs()}
	f.Pipeline.Filters = []section{podMetadata(), pipeline.fields}
	f.Pipeline.Outputs = pipeline.outputs
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(f), encoder.Close()); err != nil {
		return "", fmt.Errorf("writing Fluent Bit's configuration: %w", err)
	}
	return text.String(), nil
}

func service() section {
	return section{
		scalar("flush", "5"),
		// The server asks for no credentials, so only the reloader and the liveness probe, inside the pod, may reach it.
		scalar("http_server", "on"),
		scalar("http_listen", "127.0.0.1"),
		scalar("http_port", "2020"),
		scalar("hot_reload", "on"),
		// Otherwise a reload waits for every retry, including those of a broken output that the reload would fix.
		scalar("hot_reload.ensure_thread_safety", "off"),
		// A reload that takes more seconds than this ends the process, and the kubelet starts it again.
		scalar("hot_reload.timeout", "300"),
		// Once the link is back, the next attempt is at most this many seconds away.
		scalar("scheduler.cap", "300"),
		scalar("storage.path", stateDir+"/buffer"),
		scalar("storage.max_chunks_up", "32"),
		scalar("storage.backlog.mem_limit", "16M"),
		// A chunk gets its checksum only when it is closed. With checksums on, a power cut would discard every chunk that was open.
		scalar("storage.checksum", "off"),
		// Closing a chunk waits until it is on the disk.
		scalar("storage.sync", "full"),
		scalar("storage.delete_irrecoverable_chunks", "on"),
	}
}

func containerLogs() section {
	return section{
		scalar("name", "tail"),
		scalar("tag", "kube.*"),
		scalar("path", "/var/log/containers/*.log"),
		// The stdout output would otherwise read back each line that it prints.
		scalar("exclude_path", "/var/log/containers/fluent-bit-*_"+Namespace+"_*.log"),
		scalar("multiline.parser", "docker, cri"),
		scalar("db", stateDir+"/tail.db"),
		scalar("read_from_head", "on"),
		scalar("buffer_max_size", "256K"),
		scalar("skip_long_lines", "on"),
		scalar("storage.type", "filesystem"),
	}
}

func podMetadata() section {
	return section{scalar("name", "kubernetes"), scalar("match", "kube.*"), scalar("buffer_size", "256K"), scalar("annotations", "off")}
}

// clusterFields adds the Cluster's name, namespace and chosen labels and values to each record. It uses record_modifier,
// because the modify filter compiles every value as a regular expression, and Fluent Bit would not start with a value such as "*".
func clusterFields(cluster *fleetv1.Cluster, settings configv1.FluentBit) (section, error) {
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
		record, err := twoWords(plainText(name), plainText(value))
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", name, err)
		}
		records = append(records, record.encode())
	}
	return section{scalar("name", "record_modifier"), scalar("match", "*"), list("record", records)}, nil
}
