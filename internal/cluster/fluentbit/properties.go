package fluentbit

import (
	"regexp"
	"strings"
)

// propertySyntax says how Fluent Bit reads a property once it has expanded the variables. The zero value is plain text.
type propertySyntax struct {
	// escape makes a Cluster's values stay text in this syntax, or says why they cannot.
	escape         escapeFunc
	commaSeparated bool
	// required properties cannot be left out when a Cluster's value for them is empty.
	required bool
}

type escapeFunc func(template) (template, error)

// syntaxOf knows the properties that Fluent Bit 4.0 splits, parses, or copies into an HTTP request.
func (b *outputBuilder) syntaxOf(key string) propertySyntax {
	key = canonicalKey(key)
	switch b.name + " " + key {
	case "loki labels", "loki structured_metadata", "stackdriver resource_labels":
		return propertySyntax{escape: labelList(b.labelOrField), commaSeparated: true}
	case "stackdriver labels":
		return propertySyntax{escape: labelList(withoutComma.check), commaSeparated: true}
	case "loki label_keys", "loki remove_keys", "loki structured_metadata_map_keys":
		return propertySyntax{escape: ifPartial(accessorList), commaSeparated: true}
	case "datadog dd_tags", "logdna tags", "kafka brokers":
		return propertySyntax{escape: ifPartial(withoutComma.check), commaSeparated: true}
	case "kafka topics":
		return propertySyntax{escape: ifPartial(plainName.check), commaSeparated: true}
	case "kafka_rest topic", "azure_blob container_name":
		return propertySyntax{escape: plainName.check}
	case "azure_blob path":
		return propertySyntax{escape: pathName.check}
	case "es index", "es logstash_prefix", "opensearch index", "opensearch logstash_prefix":
		return propertySyntax{escape: indexName.check}
	case "es path", "opensearch path", "kafka_rest url_path":
		return propertySyntax{escape: escapeURI}
	case "es pipeline", "opensearch pipeline", "influxdb database", "influxdb bucket", "influxdb org":
		return propertySyntax{escape: replaceValues(escapeQuery)}
	case "forward tag", "splunk event_host", "splunk event_source", "cloudwatch_logs log_group_template", "cloudwatch_logs log_stream_template":
		return propertySyntax{escape: accessorTemplate}
	case "s3 s3_key_format":
		return propertySyntax{escape: ifPartial(s3KeyFormat)}
	case "splunk event_field":
		return propertySyntax{escape: wordPair(accessorTemplate)}
	case "forward add_option", "oracle_log_analytics oci_la_metadata", "oracle_log_analytics oci_la_global_metadata":
		return propertySyntax{escape: wordPair(unchanged)}
	}
	return sharedSyntax(key)
}

// sharedSyntax knows the properties that mean the same in every output that has them.
func sharedSyntax(key string) propertySyntax {
	switch key {
	case "match":
		return propertySyntax{escape: ifPartial(withoutWildcard.check), required: true}
	case "match_regex":
		return propertySyntax{escape: ifPartial(replaceValues(regexp.QuoteMeta))}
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
		return propertySyntax{escape: nameAndRest(headerText)}
	case "add_label":
		return propertySyntax{escape: nameAndRest(unchanged)}
	case "tenant_id", "bearer_token", "splunk_token", "http_token", "channel", "apikey", "api_key", "license_key":
		return propertySyntax{escape: headerText}
	}
	if key == "uri" || strings.HasSuffix(key, "_uri") || strings.HasSuffix(key, "_url") || strings.HasSuffix(key, "endpoint") {
		return propertySyntax{escape: escapeURI}
	}
	return propertySyntax{}
}

func unchanged(t template) (template, error) { return t, nil }

// ifPartial applies escape unless one value of the Cluster is the whole property, and so is meant to have that property's syntax.
func ifPartial(escape escapeFunc) escapeFunc {
	return func(t template) (template, error) { return escape(t.asSyntaxIfWhole()) }
}

func replaceValues(edit func(string) string) escapeFunc {
	return func(t template) (template, error) { return t.replace(edit, fromCluster), nil }
}

// s3KeyFormat is a format for strftime, in which Fluent Bit also replaces $TAG and the like.
func s3KeyFormat(t template) (template, error) {
	return withoutDollar.check(t.replace(strings.NewReplacer("%", "%%").Replace, fromCluster))
}
