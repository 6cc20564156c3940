package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterController configures the cluster controller.
type ClusterController struct {
	// Whether it runs; switching it off removes nothing.
	Enabled bool `json:"enabled" default:"true" class:"rebuild"`
	// How many Clusters it works on at once.
	Concurrency int32 `json:"concurrency" default:"50" minimum:"1" maximum:"1000" class:"rebuild"`
	// The Fluent Bit configuration that clusters other than GKE receive.
	FluentBit FluentBit `json:"fluentBit"`
}

// FluentBit configures log shipping on edge clusters.
type FluentBit struct {
	// Whether it is generated; switching it off removes nothing.
	Enabled bool `json:"enabled" default:"true"`
	// The Clusters that get it; empty is all but GKE.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
}

// KubeconfigController configures the kubeconfig controller.
type KubeconfigController struct {
	// Whether it runs; switching it off removes nothing.
	Enabled bool `json:"enabled" default:"true" class:"rebuild"`
	// How many Clusters it works on at once.
	Concurrency int32 `json:"concurrency" default:"10" minimum:"1" maximum:"1000" class:"rebuild"`
	// How long a generated client certificate lasts; it is renewed at half that.
	Validity metav1.Duration `json:"validity" default:"8760h" minimum:"2s"`
}
