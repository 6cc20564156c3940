package webhook

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/preview"
)

// previewTimeout bounds the reads for a preview. The API server waits 5 s for the webhook, and then admits the edit with no warnings at all.
const previewTimeout = 3 * time.Second

// previewer warns of what a valid edit of the configuration would do to the fleet.
type previewer struct {
	hub     *preview.Previewer
	loader  config.Loader
	inForce func() *configv1.ControllerManagerConfiguration
}

func (p previewer) warnings(ctx context.Context, old, configMap *corev1.ConfigMap) []string {
	text, _ := configstatus.Text(configMap)
	after, err := p.loader.Load(text)
	if err != nil {
		return nil
	}
	before := p.inForce()
	// A field that is already waiting for a restart got its warning when it was edited.
	oldText, _ := configstatus.Text(old)
	if stored, err := p.loader.Load(oldText); err == nil {
		before = config.KeepRestartFields(stored.Config, before)
	}
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	result := p.hub.Preview(ctx, before, after.Config)
	if result.Incomplete != "" {
		return append(result.Warnings(), "the webhook could not check every cluster, which `tenderctl config plan` does: "+result.Incomplete)
	}
	return result.Warnings()
}
