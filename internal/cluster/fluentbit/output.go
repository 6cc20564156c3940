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

// outputBuilder builds the section of one output for one Cluster.
type outputBuilder struct {
	cluster *fleetv1.Cluster
	// plugin is the name of the output plugin, in lower case.
	plugin  string
	section section
	// labelFields are added to each record of this output. They carry the label values that cannot be written inline: see escapeLabelValue.
	labelFields []string
}

func renderOutput(cluster *fleetv1.Cluster, configured configv1.FluentBitOutput, bufferMB int32) (section, error) {
	b := &outputBuilder{cluster: cluster, plugin: strings.ToLower(configured.Name), section: section{scalar("name", configured.Name)}}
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
	if len(b.labelFields) > 0 {
		out = append(out, logProcessor(section{scalar("name", "record_modifier"), list("record", b.labelFields)}))
	}
	return out, nil
}

func (b *outputBuilder) addScalar(key, text string) error {
	values, err := b.renderValues(key, text)
	if len(values) > 0 {
		b.section = append(b.section, scalar(key, values[0]))
	} else if text == "" && b.syntaxOf(key).escape == nil {
		// An empty string is kept, because it switches off the default of some properties, such as json_date_key.
		b.section = append(b.section, scalar(key, ""))
	}
	return err
}

func (b *outputBuilder) addList(key string, texts []string) error {
	values, err := b.renderValues(key, texts...)
	switch {
	case len(values) == 0: // The property is left out, because an empty list makes Fluent Bit exit.
	case b.syntaxOf(key).commaSeparated: // Fluent Bit exits if a comma-separated property is set twice.
		b.section = append(b.section, scalar(key, strings.Join(values, ",")))
	default:
		b.section = append(b.section, list(key, values))
	}
	return err
}

// renderValues fills in the variables in a property's values, and escapes them. It leaves out blank values, which make Fluent Bit exit.
func (b *outputBuilder) renderValues(key string, texts ...string) (values []string, err error) {
	syntax := b.syntaxOf(key)
	for _, text := range texts {
		t, err := parseTemplate(b.cluster, text)
		if err == nil && syntax.required && t.isBlank() && text != "" {
			err = errors.New("it is empty for this Cluster, so no logs would be delivered: set the value, or give it a default that is not empty")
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
