package helm

import (
	"sync"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Helm looks at a release's health only while it installs or upgrades it. To have a cluster look again, as at the end of a soak,
// a second HelmRelease renders the Helper chart, which fails if a workload of the release lacks ready pods.

// checkTemplate gives no objects. It checks nothing unless it has values.
const checkTemplate = `{{- range $kind := ternary (list "Deployment" "StatefulSet" "DaemonSet") list (hasKey .Values "release") }}
{{- range (lookup "apps/v1" $kind $.Values.namespace "").items }}
{{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) $.Values.release }}
{{- $wanted := dig "spec" "replicas" (dig "status" "desiredNumberScheduled" 0 .) . | int }}
{{- $ready := dig "status" "readyReplicas" (dig "status" "numberReady" 0 .) . | int }}
{{- if lt $ready $wanted }}{{ fail (printf "the %s %s has %d of %d pods ready" $kind .metadata.name $ready $wanted) }}{{ end }}
{{- end }}{{ end }}{{ end }}
`

// Helper returns Tender's own chart, which installs nothing. Changing it changes the digest of every release with a chart.
var Helper = sync.OnceValue(func() *Chart {
	chart, _ := Files{ // These are a valid chart.
		MetadataFile: []byte("apiVersion: v2\nname: tender\nversion: 1.0.0\n"), "templates/check.yaml": []byte(checkTemplate),
	}.Pack()
	return chart
})

// check returns the objects that check the release's health again. Kustomize leaves them out, until the index takes their mark away.
func (r *Installation) check() []manifest.Fields {
	retry := manifest.Fields{"strategy": manifest.Fields{"name": "RetryOnFailure", "retryInterval": "15s"}}
	objects := []manifest.Fields{
		repository(r.Release, Helper()),
		helmRelease(r.Release, flux.GatePrefix+r.Release, flux.RoleChart, manifest.Fields{
			"chartRef": chartRef(r.Release, Helper()), "interval": r.Interval.String(), "install": retry, "upgrade": retry,
			"values": manifest.Fields{"release": r.Release, "namespace": r.Namespace},
		}),
	}
	for _, object := range objects {
		annotationsOf(object)[flux.LocalConfigAnnotation] = "true"
	}
	return objects
}
