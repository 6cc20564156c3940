package agentmonitoring

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

// setSpecFields sets string fields by their dotted paths below spec, and keeps the fields that others have added.
func setSpecFields(obj *unstructured.Unstructured, fields map[string]string) error {
	for path, value := range fields {
		if err := unstructured.SetNestedField(obj.Object, value, strings.Split("spec."+path, ".")...); err != nil {
			return err
		}
	}
	return nil
}

// checkObjectReady returns nil if Config Connector reports that the object's current generation is ready.
// It returns a plugin.Waiting while Config Connector is still working, and any other error if it has failed.
func checkObjectReady(obj *unstructured.Unstructured) error {
	switch readiness := configconnector.ReadinessOf(obj); {
	case readiness.Ready:
		return nil
	case readiness.Failed:
		return errors.New(readiness.Message)
	default:
		return plugin.Waiting(readiness.Message)
	}
}
