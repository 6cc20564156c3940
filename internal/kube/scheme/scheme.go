// Package scheme lists the kinds that Tender has Go types for.
package scheme

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// New returns a scheme with Kubernetes' own kinds, CRDs, and Tender's kinds.
func New() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, fleetv1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}
