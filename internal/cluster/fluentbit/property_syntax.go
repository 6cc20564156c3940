package fluentbit

import (
	"regexp"
	"strings"
)

// propertySyntax describes how Fluent Bit parses a property after it has expanded the variables. The zero value means plain text.
type propertySyntax struct {
	// escape is nil if no character has a special meaning in the property.
	escape escapeFunc
	// commaSeparated says that the property takes several values as one string, and not as a YAML list.
	commaSeparated bool
	// required says that an empty value is an error. Other properties are left out when they are empty.
	required bool
}

// escapeFunc rewrites a property so that Fluent Bit reads the Cluster's values in it as plain text. It fails if that is impossible.
type escapeFunc func(template) (template, error)

// syntaxOf returns the syntax of one of this output's properties. It covers those that Fluent Bit 4.0 splits, parses, or copies into an HTTP request.
func (b *outputBuilder) syntaxOf(key string) propertySyntax {
	key = canonicalKey(key)
	switch b.plugin + " " + key {
	case "loki labels", "loki structured_metadata", "stackdriver resource_labels":
		return propertySyntax{escape: escapeLabelList(b.escapeLabelValue), commaSeparated: true}
	case "stackdriver labels":
		return propertySyntax{escape: escapeLabelList(withoutComma.check), commaSeparated: true}
	case "loki label_keys", "loki remove_keys", "loki structured_metadata_map_keys":
		return propertySyntax{escape: unlessSoleValue(checkAccessorList), commaSeparated: true}
	case "datadog dd_tags", "logdna tags", "kafka brokers":
		return propertySyntax{escape: unlessSoleValue(withoutComma.check), commaSeparated: true}
	case "kafka topics":
		return propertySyntax{escape: unlessSoleValue(plainName.check), commaSeparated: true}
	case "kafka-rest topic", "azure_blob container_name":
		return propertySyntax{escape: plainName.check}
	case "azure_blob path":
		return propertySyntax{escape: pathName.check}
	case "es index", "es logstash_prefix", "opensearch index", "opensearch logstash_prefix":
		return propertySyntax{escape: indexName.check}
	case "es path", "opensearch path", "kafka-rest url_path":
		return propertySyntax{escape: escapeURI}
	case "es pipeline", "opensearch pipeline", "influxdb database", "influxdb bucket", "influxdb org":
		return propertySyntax{escape: replaceValues(escapeQuery)}
	case "forward tag", "splunk event_host", "splunk event_source", "cloudwatch_logs log_group_template", "cloudwatch_logs log_stream_template":
		return propertySyntax{escape: checkAccessorTemplate}
	case "s3 s3_key_format":
		return propertySyntax{escape: unlessSoleValue(escapeS3KeyFormat)}
	case "splunk event_field":
		return propertySyntax{escape: escapeWordPair(checkAccessorTemplate)}
	case "forward add_option", "oracle_log_analytics oci_la_metadata", "oracle_log_analytics oci_la_global_metadata":
		return propertySyntax{escape: escapeWordPair(unchanged)}
	}
	return sharedSyntax(key)
}

// sharedSyntax returns the syntax of a property that has the same meaning in every output.
func sharedSyntax(key string) propertySyntax {
	switch key {
	case "match":
		return propertySyntax{escape: unlessSoleValue(withoutWildcard.check), required: true}
	case "match_regex":
		return propertySyntax{escape: unlessSoleValue(replaceValues(regexp.QuoteMeta))}
	case "host":
		return propertySyntax{escape: hostName.check, required: true}
	case "tls.vhost":
		return propertySyntax{escape: hostName.check}
	case "port":
		return propertySyntax{escape: portNumber.checkWhole}
	case "workers":
		return propertySyntax{escape: wholeNumber.checkWhole}
	case "tls", "tls.verify", "tls.verify_hostname", "ipv6":
		return propertySyntax{escape: boolean.checkWhole}
	case "log_level":
		return propertySyntax{escape: logLevel.checkWhole}
	case "retry_limit":
		return propertySyntax{escape: retryLimit.checkWhole}
	case "storage.total_limit_size":
		return propertySyntax{escape: byteSize.checkWhole}
	case "header", "http_header":
		return propertySyntax{escape: escapeNameAndRest(checkHeaderText)}
	case "add_label":
		return propertySyntax{escape: escapeNameAndRest(unchanged)}
	case "tenant_id", "bearer_token", "splunk_token", "http_token", "channel", "apikey", "api_key", "license_key":
		return propertySyntax{escape: checkHeaderText}
	}
	if key == "uri" || strings.HasSuffix(key, "_uri") || strings.HasSuffix(key, "_url") || strings.HasSuffix(key, "endpoint") {
		return propertySyntax{escape: escapeURI}
	}
	return propertySyntax{}
}

func unchanged(t template) (template, error) { return t, nil }

// unlessSoleValue applies escape, unless the property consists of a single value of the Cluster: see treatSoleValueAsSyntax.
func unlessSoleValue(escape escapeFunc) escapeFunc {
	return func(t template) (template, error) { return escape(t.treatSoleValueAsSyntax()) }
}

// replaceValues returns an escapeFunc that applies edit to each value of the Cluster.
func replaceValues(edit func(string) string) escapeFunc {
	return func(t template) (template, error) { return t.replace(edit, fromCluster), nil }
}

// escapeS3KeyFormat escapes a strftime format. Fluent Bit also replaces names such as $TAG in it, and has no escape for the $.
func escapeS3KeyFormat(t template) (template, error) {
	return withoutDollar.check(t.replace(strings.NewReplacer("%", "%%").Replace, fromCluster))
}
