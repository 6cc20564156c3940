// Package fluentbit writes a cluster's Fluent Bit configuration.
package fluentbit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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

// stateDir is a folder of the node's, so that offsets and buffered logs outlive the pod.
const stateDir = "/var/lib/fluent-bit"

var variable = regexp.MustCompile(configv1.FluentBitVariable)

type file struct {
	Env      section `yaml:"env"`
	Service  section `yaml:"service"`
	Pipeline struct {
		Inputs  []section `yaml:"inputs"`
		Filters []section `yaml:"filters"`
		Outputs []section `yaml:"outputs"`
	} `yaml:"pipeline"`
}

// Render returns the configuration file. It fails if an output needs a label or value that the Cluster lacks.
func Render(cluster *fleetv1.Cluster, settings configv1.FluentBit) (string, error) {
	f := file{Env: escapes(), Service: service()}
	f.Pipeline.Inputs = []section{containerLogs()}
	f.Pipeline.Filters = []section{podMetadata(), identity(cluster, settings)}
	for i, configured := range settings.Outputs {
		out, err := output(cluster, configured, settings.BufferMB)
		if err != nil {
			return "", fmt.Errorf("controllers.cluster.fluentBit.outputs[%d] %w", i, err)
		}
		f.Pipeline.Outputs = append(f.Pipeline.Outputs, out)
	}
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
		one("flush", "5"),
		// Only the reloader, in the same pod, may reach this server: it asks for no credentials.
		one("http_server", "on"),
		one("http_listen", "127.0.0.1"),
		one("http_port", "2020"),
		one("hot_reload", "on"),
		// Otherwise a reload waits for every retry, and so for the very output that it would mend.
		one("hot_reload.ensure_thread_safety", "off"),
		// Once the link is back, the next attempt is at most this many seconds away.
		one("scheduler.cap", "300"),
		one("storage.path", stateDir+"/buffer"),
		one("storage.max_chunks_up", "32"),
		one("storage.backlog.mem_limit", "16M"),
		// Shops lose power.
		one("storage.checksum", "on"),
		one("storage.delete_irrecoverable_chunks", "on"),
	}
}

func containerLogs() section {
	return section{
		one("name", "tail"),
		one("tag", "kube.*"),
		one("path", "/var/log/containers/*.log"),
		// The stdout output would otherwise read back each line that it prints.
		one("exclude_path", "/var/log/containers/fluent-bit-*_"+Namespace+"_*.log"),
		one("multiline.parser", "docker, cri"),
		one("db", stateDir+"/tail.db"),
		one("read_from_head", "on"),
		one("buffer_max_size", "256K"),
		one("skip_long_lines", "on"),
		one("storage.type", "filesystem"),
	}
}

func podMetadata() section {
	return section{one("name", "kubernetes"), one("match", "kube.*"), one("buffer_size", "256K"), one("annotations", "off")}
}

// identity uses record_modifier. The modify filter compiles every value as a
// regular expression, and Fluent Bit would not start with a value such as "*".
func identity(cluster *fleetv1.Cluster, settings configv1.FluentBit) section {
	records := property{key: "record", list: true}
	add := func(key, value string) {
		if value != "" {
			records.values = append(records.values, token(key)+" "+token(value))
		}
	}
	add("cluster_name", cluster.Name)
	add("cluster_namespace", cluster.Namespace)
	for _, key := range settings.RecordLabels {
		add("cluster_label_"+key, cluster.Labels[key])
	}
	for _, key := range settings.RecordValues {
		add("cluster_value_"+key, cluster.Spec.Values[key])
	}
	return section{one("name", "record_modifier"), one("match", "*"), records}
}

func output(cluster *fleetv1.Cluster, configured configv1.FluentBitOutput, bufferMB int32) (section, error) {
	out := section{one("name", configured.Name), one("match", cmp.Or(configured.Match, "*"))}
	for _, key := range slices.Sorted(maps.Keys(configured.Properties)) {
		out = append(out, one(key, configured.Properties[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(configured.Lists)) {
		out = append(out, property{key: key, values: slices.Clone(configured.Lists[key]), list: true})
	}
	for _, p := range out {
		for i, value := range p.values {
			var err error
			if p.values[i], err = fill(cluster, value); err != nil {
				return nil, err
			}
		}
	}
	// By default Fluent Bit retries once, and then drops the logs.
	out = out.orElse("retry_limit", "no_limits").orElse("storage.total_limit_size", fmt.Sprintf("%dM", bufferMB))
	if slices.Contains([]string{"on", "true", "yes"}, strings.ToLower(out.get("tls"))) {
		out = out.orElse("tls.verify_hostname", "on")
	}
	return out, nil
}

// fill replaces each ${cluster...}, and leaves any other ${...} to Fluent Bit.
func fill(cluster *fleetv1.Cluster, value string) (filled string, err error) {
	filled = variable.ReplaceAllStringFunc(value, func(match string) string {
		groups := variable.FindStringSubmatch(match)
		var text string
		switch field, key, _ := strings.Cut(groups[1], "."); field {
		case "name":
			text = cluster.Name
		case "namespace":
			text = cluster.Namespace
		case "labels":
			text = cluster.Labels[key]
		case "values":
			text = cluster.Spec.Values[key]
		}
		if text == "" && groups[2] == "" {
			err = fmt.Errorf("uses %s, which this Cluster lacks: set it, or give a default as in ${cluster.%s:-none}", match, groups[1])
		}
		return literal(cmp.Or(text, strings.TrimPrefix(groups[2], ":-")))
	})
	return filled, err
}
