package fluentbit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// outputBuilder collects the section of one output for one Cluster.
type outputBuilder struct {
	cluster *fleetv1.Cluster
	// name is the output plugin's, in lower case.
	name    string
	section section
	// fields are the records of a record_modifier. They carry the labels that cannot be written in place.
	fields []string
}

func renderOutput(cluster *fleetv1.Cluster, configured configv1.FluentBitOutput, bufferMB int32) (section, error) {
	b := &outputBuilder{cluster: cluster, name: strings.ToLower(configured.Name), section: section{scalar("name", configured.Name)}}
	if err := b.addScalar("match", cmp.Or(configured.Match, "*")); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(configured.Properties)) {
		if err := b.addScalar(key, configured.Properties[key]); err != nil {
			return nil, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(configured.Lists)) {
		if err := b.addList(key, configured.Lists[key]); err != nil {
			return nil, err
		}
	}
	// By default Fluent Bit retries once, and then drops the logs.
	out := b.section.withDefault("retry_limit", "no_limits").withDefault("storage.total_limit_size", fmt.Sprintf("%dM", bufferMB))
	if out.isOn("tls") {
		out = out.withDefault("tls.verify_hostname", "on")
	}
	if len(b.fields) > 0 {
		out = append(out, logProcessor(section{scalar("name", "record_modifier"), list("record", b.fields)}))
	}
	return out, nil
}

func (b *outputBuilder) addScalar(key, text string) error {
	values, err := b.encode(key, text)
	if len(values) > 0 {
		b.section = append(b.section, scalar(key, values[0]))
	} else if text == "" && b.syntaxOf(key).escape == nil {
		// An empty string switches off the default of some properties, such as json_date_key.
		b.section = append(b.section, scalar(key, ""))
	}
	return err
}

func (b *outputBuilder) addList(key string, texts []string) error {
	values, err := b.encode(key, texts...)
	switch {
	case len(values) == 0: // Fluent Bit exits on an empty list.
	case b.syntaxOf(key).commaSeparated: // It also exits if such a property is set twice.
		b.section = append(b.section, scalar(key, strings.Join(values, ",")))
	default:
		b.section = append(b.section, list(key, values))
	}
	return err
}

// encode fills in and escapes the values of a property. It leaves out those that are blank, on which Fluent Bit would exit.
func (b *outputBuilder) encode(key string, texts ...string) (values []string, err error) {
	syntax := b.syntaxOf(key)
	for _, text := range texts {
		t, err := parseTemplate(b.cluster, text)
		if err == nil && syntax.required && t.isBlank() && text != "" {
			err = errors.New("it is empty for this Cluster, so no logs would arrive: set the value, or give it another default")
		}
		if err == nil && syntax.escape != nil {
			t, err = syntax.escape(t)
		}
		if err != nil {
			return nil, fmt.Errorf("property %s: %w", key, err)
		}
		if !t.isBlank() {
			values = append(values, t.encode())
		}
	}
	return values, nil
}
