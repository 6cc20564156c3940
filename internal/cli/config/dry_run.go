package config

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/preview"
	"github.com/tenderfleet/tender/manifests"
)

// hubRefusal returns why the hub would not take a valid text, as far as the user may find out without changing anything.
func (a *app) hubRefusal(ctx context.Context, live *liveConfig, text string) error {
	hub, err := a.ClientWithWarnings(rest.NoWarnings{}) // The plan has the same warnings.
	if err != nil || text == live.text {
		return err
	}
	// This check needs neither the webhook nor the right to write.
	var pod corev1.Pod
	leader, _ := live.leader()
	if leader.InPod && hub.Get(ctx, client.ObjectKey{Namespace: live.configMap.Namespace, Name: leader.Name}, &pod) == nil {
		loaded, err := a.Loader.Load([]byte(text))
		if err != nil {
			return err
		}
		if _, err := preview.CheckPorts(preview.ManagerContainer(&pod), loaded.Config); err != nil {
			return err
		}
	}

	edited := live.configMap.DeepCopy()
	edited.ResourceVersion = ""
	configstatus.SetText(edited, manifests.ConfigKey, text)
	err = hub.Update(ctx, edited, client.DryRunAll)
	// The authorizer's refusal names the object in its details, and a webhook's has none. A user who may only read can still plan.
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsForbidden(err) && status.ErrStatus.Details != nil {
		return nil
	}
	return err
}
