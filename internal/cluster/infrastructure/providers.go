package infrastructure

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/contract"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
)

func observeProviders(ctx context.Context, c *clusterclient.Client, cluster *fleetv1.Cluster) State {
	state := State{
		Infrastructure: Part{Reason: fleetv1.NotManagedReason, Message: "there is no infrastructureRef, so there is nothing to wait for"},
		ControlPlane:   Part{Reason: fleetv1.NotManagedReason, Message: "there is no controlPlaneRef, so there is nothing to wait for"},
	}
	if ref := cluster.Spec.InfrastructureRef; ref != nil {
		state.Infrastructure = observeProvider(ctx, c, cluster, *ref, contract.Infrastructure)
	}
	if ref := cluster.Spec.ControlPlaneRef; ref != nil {
		state.ControlPlane = observeProvider(ctx, c, cluster, *ref, contract.ControlPlane)
	}
	return state
}

func observeProvider(
	ctx context.Context, c *clusterclient.Client, cluster *fleetv1.Cluster, ref fleetv1.ProviderRef, read func(*unstructured.Unstructured) contract.Report,
) Part {
	definition, err := c.Definition(ctx, ref.GroupKind())
	if err != nil {
		return PartFromProviderError(err)
	}
	// This check stops someone who may write a Cluster from using the manager's permissions to read or delete an arbitrary object.
	version, followsContract := contract.Version(definition.Labels, definition.Versions)
	if !followsContract || !definition.Namespaced {
		return Part{Reason: fleetv1.NotAProviderReason, Message: fmt.Sprintf(
			"%s is left alone: a provider's kind is namespaced, and its CRD names a served version in a label such as %s", ref, contract.CurrentLabel)}
	}
	key := client.ObjectKey{Namespace: cluster.Namespace, Name: ref.Name}
	obj := clusterclient.Object(ref.GroupKind().WithVersion(version), key)
	if err := c.Get(ctx, key, obj); apierrors.IsNotFound(err) {
		return Part{Reason: fleetv1.ObjectMissingReason, Message: fmt.Sprintf("%s does not exist in this namespace: create it, or correct the reference", ref)}
	} else if err != nil {
		part := PartFromProviderError(err)
		if part.Reason == fleetv1.ForbiddenReason {
			part.Err = nil // The cache retries by itself, and the Cluster is reconciled once it has loaded.
		}
		return part
	}
	if other, err := claimedBy(ctx, c, cluster, ref, obj); err != nil {
		return PartFromProviderError(err)
	} else if other != "" {
		return Part{Reason: fleetv1.NameTakenReason, Message: fmt.Sprintf(
			"%s belongs to Cluster %s, so it is left alone: give each Cluster an object of its own", ref, other)}
	}

	part := providerPart(ref, read(obj))
	if owner := contract.OtherOwner(obj); owner != nil {
		part.Message += fmt.Sprintf("; %s %s owns it, so Tender only observes it", owner.Kind, owner.Name)
	} else {
		part.Object = obj
	}
	return part
}

// claimedBy returns the other Cluster that has labelled obj and still refers to it, if there is one.
func claimedBy(ctx context.Context, c *clusterclient.Client, cluster *fleetv1.Cluster, ref fleetv1.ProviderRef, obj client.Object) (string, error) {
	name := obj.GetLabels()[fleetv1.ClusterLabel]
	if name == "" || name == cluster.Name {
		return "", nil
	}
	other := &fleetv1.Cluster{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name}, other); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	for _, theirs := range []*fleetv1.ProviderRef{other.Spec.InfrastructureRef, other.Spec.ControlPlaneRef} {
		if theirs != nil && *theirs == ref {
			return name, nil
		}
	}
	return "", nil
}

func providerPart(ref fleetv1.ProviderRef, report contract.Report) Part {
	part := Part{FailureReason: report.FailureReason, FailureMessage: report.FailureMessage, endpoint: report.Endpoint}
	switch {
	case report.FailureReason != "" || report.FailureMessage != "":
		part.Reason = fleetv1.ProvisioningFailedReason
		part.Message = fmt.Sprintf("%s has failed: %s", ref, strings.Trim(report.FailureReason+": "+report.FailureMessage, ": "))
	case !report.Done:
		part.Reason = fleetv1.ProvisioningReason
		part.Message = strings.TrimSuffix(fmt.Sprintf("waiting for the provider to set %s on %s: %s", report.DoneField, ref, report.Problem), ": ")
	case report.Problem != "":
		part.Reason, part.Message = fleetv1.DegradedReason, fmt.Sprintf("%s is provisioned, but its provider reports %s", ref, report.Problem)
	default:
		part.Reason, part.Message = fleetv1.ProvisionedReason, ref.String()+" is provisioned"
	}
	return part
}

// PartFromProviderError is PartFromError for a provider's object, with advice on what to do.
func PartFromProviderError(err error) Part {
	part := PartFromError(err)
	if part.Reason == fleetv1.CRDMissingReason {
		part.Message += ": install its provider, or correct the reference"
	} else if apierrors.IsForbidden(err) {
		part.Reason = fleetv1.ForbiddenReason
		part.Message = fmt.Sprintf(`grant get, list, watch, patch and delete in a ClusterRole labelled %s: "true": %v`, fleetv1.AggregateLabel, err)
	}
	return part
}
