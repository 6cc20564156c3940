package v1beta1

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// fluentBitOutputs are the outputs that Fluent Bit 4 is built with.
var fluentBitOutputs = strings.Fields(`
	azure azure_blob azure_kusto azure_logs_ingestion bigquery calyptia chronicle cloudwatch_logs counter datadog es exit file
	flowcounter forward gelf http influxdb kafka kafka-rest kinesis_firehose kinesis_streams logdna loki nats nrlogs null
	opensearch opentelemetry oracle_log_analytics pgsql plot prometheus_exporter prometheus_remote_write s3 skywalking slack
	splunk stackdriver stdout syslog tcp td udp vivo_exporter websocket`)

// fluentBitSynonyms are what people call the outputs whose names are no guess away.
var fluentBitSynonyms = map[string]string{
	"elasticsearch": "es", "elastic": "es", "cloudwatch": "cloudwatch_logs", "firehose": "kinesis_firehose", "kinesis": "kinesis_streams",
	"newrelic": "nrlogs", "postgresql": "pgsql", "otlp": "opentelemetry", "fluentd": "forward", "graylog": "gelf",
}

// validateOutputName refuses an output that Fluent Bit lacks. It would refuse the whole configuration, and the hub would not hear of that.
func validateOutputName(path *field.Path, name string) field.ErrorList {
	word := strings.ToLower(name[:min(len(name), 100)])
	if slices.Contains(fluentBitOutputs, word) {
		return nil
	}
	nearest, known := fluentBitSynonyms[word]
	if !known {
		nearest = slices.MinFunc(fluentBitOutputs, func(a, b string) int {
			return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
		})
	}
	return field.ErrorList{field.Invalid(path, name,
		`Fluent Bit has no such output: did you mean "`+nearest+`"? If your build of it has, add custom: true`)}
}
