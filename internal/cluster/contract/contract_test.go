package contract_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/contract"
)

func TestTheNewestContractAndItsLastServedVersionWin(t *testing.T) {
	for _, c := range []struct {
		labels map[string]string
		want   string
	}{
		{map[string]string{"cluster.x-k8s.io/v1beta2": "v1_v2"}, "v2"},
		{map[string]string{"cluster.x-k8s.io/v1beta2": "v1_v3"}, "v1"},
		{map[string]string{"cluster.x-k8s.io/v1beta2": "v1", "cluster.x-k8s.io/v1beta1": "v2"}, "v1"},
		{map[string]string{"cluster.x-k8s.io/v1alpha3": "v2"}, "v2"},
		{map[string]string{"cluster.x-k8s.io/v1beta2": "v3"}, ""},
		{map[string]string{"cluster.x-k8s.io/provider": "v1"}, ""},
	} {
		if got, ok := contract.Version(c.labels, []string{"v1", "v2"}); got != c.want || ok != (c.want != "") {
			t.Errorf("%v: got %q, want %q", c.labels, got, c.want)
		}
	}
}

func TestCurrentAndOlderFieldsAreReadAlike(t *testing.T) {
	infra, plane := contract.Infrastructure, contract.ControlPlane
	type report = contract.Report
	for _, c := range []struct {
		read   func(*unstructured.Unstructured) report
		object string
		want   report
	}{
		{infra, `status: {initialization: {provisioned: true}}`, report{Done: true}},
		{infra, `status: {ready: true}`, report{Done: true}},
		{infra, `status: {initialization: {provisioned: false}, ready: true}`, report{}},
		{infra, `status: {ready: "yes", conditions: 7, apiEndpoints: {}, initialization: []}`, report{}},
		{plane, `status: {initialization: {controlPlaneInitialized: true}}`, report{Done: true}},
		{plane, `status: {initialized: true, ready: false}`, report{Done: true}},
		{plane, `status: {ready: true}`, report{Done: true}},
		{infra, `status: {failureReason: R, failureMessage: m}`, report{FailureReason: "R", FailureMessage: "m"}},
		{infra, `status: {errorReason: R, errorMessage: m}`, report{FailureReason: "R", FailureMessage: "m"}},
		{infra, `status: {deprecated: {v1beta1: {failureMessage: m}}}`, report{FailureMessage: "m"}},
		{infra, `status: {conditions: [{type: Ready, status: "False", reason: R, message: m}]}`, report{Problem: "R: m"}},
		{infra, `status: {conditions: [{type: Ready, status: "False", reason: R, severity: Error}]}`, report{Problem: "R", FailureReason: "R"}},
		{plane, `status: {conditions: [{type: Ready, status: "False"}, {type: Available, status: "True"}]}`, report{}},
		{infra, `spec: {controlPlaneEndpoint: {host: "https://A.example.com", port: 443}}`,
			report{Endpoint: fleetv1.Endpoint{Host: "A.example.com", Port: 443}}},
		{infra, `spec: {controlPlaneEndpoint: {host: "[2001:db8::1]", port: 443}}`, report{Endpoint: fleetv1.Endpoint{Host: "2001:db8::1", Port: 443}}},
		{infra, `{spec: {controlPlaneEndpoint: {host: "", port: 0}}, status: {apiEndpoints: [{host: a, port: 1}, {host: b, port: 2}]}}`,
			report{Endpoint: fleetv1.Endpoint{Host: "a", Port: 1}}},
		// The Cluster's own schema would refuse these, and with them the whole status.
		{infra, `spec: {controlPlaneEndpoint: {host: "not a host", port: 443}}`, report{}},
		{infra, `spec: {controlPlaneEndpoint: {host: a, port: 70000}}`, report{}},
	} {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(c.object), &obj.Object); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, c.read(obj), cmpopts.IgnoreFields(report{}, "DoneField")); diff != "" {
			t.Errorf("%s:\n%s", c.object, diff)
		}
	}
}
