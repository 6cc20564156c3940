package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

const everyOldField = oldHead + `syncPeriod: 1h
cacheNamespace: stores
gracefulShutDown: 45s
leaderElection:
  leaderElect: false
  leaseDuration: 60s
  renewDeadline: 40s
  retryPeriod: 5s
  resourceLock: configmapsleases
  resourceName: old.example.com
  resourceNamespace: locks
controller:
  groupKindConcurrency:
    Cluster.tenderfleet.io: 7
    SyncedObject.tenderfleet.io: 8
    ReplicaSet.apps: 9
  cacheSyncTimeout: 90000000000
  recoverPanic: false
metrics:
  bindAddress: 127.0.0.1:8080
health:
  healthProbeBindAddress: :9440
  readinessEndpointName: ready
  livenessEndpointName: alive
webhook:
  port: 9444
  host: "::1"
  certDir: /certs
clusterName: example
`

func TestEachOldValueLandsOrIsNamed(t *testing.T) {
	result := load(t, everyOldField)
	equal(t, "controller-runtime.sigs.k8s.io/v1alpha1", result.From)
	equal(t, "config.tenderfleet.io/v1beta1", result.Config.APIVersion)
	equal(t, []string{
		`cache.namespaces=["stores"]`, "cache.syncPeriod=1h", "cache.syncTimeout=1m30s", "gracefulShutdownTimeout=45s",
		"leaderElection.leaderElect=false", "leaderElection.resourceName=old.example.com", "leaderElection.resourceNamespace=locks",
		"leaderElection.leaseDuration=1m", "leaderElection.renewDeadline=40s", "leaderElection.retryPeriod=5s",
		`health.bindAddress=":9440"`, `metrics.bindAddress="127.0.0.1:8080"`, "metrics.secure=false",
		`webhook.bindAddress="[::1]:9444"`, "webhook.certDir=/certs",
		"controllers.cluster.concurrency=7", "controllers.syncedObject.concurrency=8",
	}, departures(result.Config))
	startWith(t, result.Warnings,
		`line 11: leaderElection.resourceLock: changed from "configmapsleases" to leases`,
		"line 18: controller.groupKindConcurrency[ReplicaSet.apps]: dropped",
		"line 20: controller.recoverPanic: dropped",
		"line 25: health.readinessEndpointName: dropped",
		"line 26: health.livenessEndpointName: dropped",
		"line 31: clusterName: dropped")
	contains(t, strings.Join(result.Moves, "\n"), "cacheNamespace is now cache.namespaces")
	migrate(t, everyOldField)
}

func TestOldValuesKeepTheirMeaning(t *testing.T) {
	for body, c := range map[string]struct {
		want    []string
		warning []string
	}{
		"controller: {cacheSyncTimeout: 90s}": {want: []string{"cache.syncTimeout=1m30s"}},
		"metrics: {bindAddress: 0}":           {want: []string{`metrics.bindAddress="0"`}},
		"webhook: {port: -1}":                 {want: []string{"webhook.enabled=false"}},
		"leaderElection: {leaseDuration: 0s}": {},
		"gracefulShutDown: 0s":                {[]string{"gracefulShutdownTimeout=1s"}, []string{"line 3: gracefulShutDown: changed from 0s to 1s"}},
		"gracefulShutDown: -1s":               {nil, []string{"line 3: gracefulShutDown: dropped"}},
		"gracefulShutdown: 5s": {
			nil, []string{`line 3: gracefulShutdown: dropped: this version has no such field; did you mean "gracefulShutDown"?`},
		},
		"syncPeriod: 1h\nsyncPeriod: 2h": {[]string{"cache.syncPeriod=2h"}, []string{"line 3: syncPeriod: dropped: line 4 sets it again"}},
	} {
		t.Run(body, func(t *testing.T) {
			result := load(t, "apiVersion: config.tenderfleet.io/v1alpha1\nkind: ControllerManagerConfiguration\n"+body)
			equal(t, c.want, departures(result.Config))
			startWith(t, result.Warnings, c.warning...)
		})
	}
}

func TestAnErrorInAnOldFileNamesItsOwnLineAndPath(t *testing.T) {
	startWith(t, refusal(t, oldHead+"cacheNamespace: Stores\nwebhook:\n  port: 70000\ncontroller: {cacheSyncTimeout: soon}\n"),
		`line 3: cacheNamespace: as cache.namespaces[0]: "Stores" is not valid`,
		`line 5: webhook.port: as webhook.bindAddress: ":70000" is not valid`,
		`line 6: controller.cacheSyncTimeout: "soon" is not valid: must be a duration`)
}

func TestRealOldFilesLoadAndMigrate(t *testing.T) {
	scaffold := func(lease string) []string {
		return []string{"leaderElection.resourceName=" + lease, `metrics.bindAddress="127.0.0.1:8080"`, "metrics.secure=false"}
	}
	want := map[string]struct{ values, warnings []string }{
		"aerospike.yaml":          {values: scaffold(`"96242fdf.aerospike.com"`)},
		"cloud-sql-proxy.yaml":    {values: scaffold(`"76941ffa.cloud.google.com"`)},
		"nfd-configmap.yaml":      {values: scaffold(`"39f5e5c3.nodefeaturediscoveries.nfd.kubernetes.io"`)},
		"kubebuilder-labels.yaml": {scaffold(`"80807133.tutorial.kubebuilder.io"`), []string{"line 3: metadata: dropped", "line 20: clusterName: dropped"}},
		"controller-runtime.yaml": {
			values: []string{`cache.namespaces=["default"]`, "leaderElection.leaderElect=false", `metrics.bindAddress=":9091"`, "metrics.secure=false"},
		},
	}
	dir := harness.SharedData(t, "legacy-configs")
	files, err := os.ReadDir(dir)
	harness.Must(t, err)
	equal(t, len(want), len(files))
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(dir, file.Name()))
			harness.Must(t, err)
			result := load(t, string(data))
			equal(t, want[file.Name()].values, departures(result.Config))
			startWith(t, result.Warnings, want[file.Name()].warnings...)
			migrate(t, string(data))
		})
	}
}
