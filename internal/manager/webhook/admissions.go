package webhook

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

// admissionReporter wraps the configuration's validator, and reports who made each edit that it admits. Nothing else knows the user's name.
type admissionReporter struct {
	admission.Handler
	namespace string
	report    func(configstatus.Admission)
}

// Handle implements admission.Handler.
func (a admissionReporter) Handle(ctx context.Context, request admission.Request) admission.Response {
	response := a.Handler.Handle(ctx, request)
	dryRun := request.DryRun != nil && *request.DryRun
	if !response.Allowed || dryRun || request.Namespace != a.namespace || request.Name != manifests.ConfigMap {
		return response
	}
	// Accepting an edit that was undone puts it in force, so that counts as an edit too.
	oldFile, wasAccepted := describeFile(request.OldObject.Raw)
	if file, accepted := describeFile(request.Object.Raw); file != oldFile || accepted && !wasAccepted {
		a.report(configstatus.Admission{File: file, User: request.UserInfo.Username, Time: time.Now().UTC()})
	}
	return response
}

// describeFile returns the digest of the text in a ConfigMap's JSON, and whether a user has accepted that text.
func describeFile(raw []byte) (file string, accepted bool) {
	var configMap corev1.ConfigMap
	if json.Unmarshal(raw, &configMap) != nil {
		return "", false // A create has no old object.
	}
	text, _ := configstatus.Text(&configMap)
	file = configstatus.Digest(text)
	return file, configMap.Annotations[configstatus.AcceptedAnnotation] == file
}
