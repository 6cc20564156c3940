package cluster_test

import (
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/contract"
)

func TestProvidersOfTheCurrentAndTheOlderContractAreSupported(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ contract, spec, provisioned, initialized, failure, recovery string }{
		{
			"v1beta2", `{"controlPlaneEndpoint":{"host":"192.0.2.10","port":6443}}`,
			`{"initialization":{"provisioned":true}}`, `{"initialization":{"controlPlaneInitialized":true}}`,
			`{"failureReason":"NoRack","failureMessage":"rack 7 is full"}`, `{"failureReason":null,"failureMessage":null}`,
		},
		{
			"v1alpha3", `{}`,
			`{"ready":true,"apiEndpoints":[{"host":"192.0.2.10","port":6443}]}`, `{"initialized":true}`,
			`{"errorReason":"NoRack","errorMessage":"rack 7 is full"}`, `{"errorReason":null,"errorMessage":null}`,
		},
	} {
		t.Run(c.contract, func(t *testing.T) {
			t.Parallel()
			f, name := sharedFleet(t), "provided-"+c.contract
			metal, planes := f.installedProvider("Metal", c.contract), f.installedProvider("Plane", c.contract)
			infra, controlPlane := metal.create(name), planes.create(name)
			f.createCASecret(fleetv1.CASecretName(name), f.hub.CA)
			cluster := f.register(name, metal.asInfrastructure(name), planes.asControlPlane(name))
			f.notReady(cluster, fleetv1.ProvisioningReason, "Metal "+name)
			f.await(infra, func() bool { return infra.GetLabels()[fleetv1.ClusterLabel] == name })
			equal(t, "Cluster API's label", infra.GetLabels()[contract.ClusterNameLabel], name)
			equal(t, "the number of owners", len(infra.GetOwnerReferences()), 0)

			f.patchStatus(infra, c.failure)
			f.notReady(cluster, fleetv1.ProvisioningFailedReason, "NoRack: rack 7 is full")
			equal(t, "the status", string(cluster.Status.Phase)+"/"+cluster.Status.FailureReason+"/"+cluster.Status.FailureMessage,
				"Failed/NoRack/rack 7 is full")

			f.patchStatus(infra, c.recovery)
			f.patch(infra, `{"spec":%s}`, c.spec)
			f.patchStatus(infra, c.provisioned)
			f.condition(cluster, fleetv1.InfrastructureReadyCondition, isTrue, fleetv1.ProvisionedReason)
			f.notReady(cluster, fleetv1.ProvisioningReason, "Plane "+name)
			f.patchStatus(controlPlane, c.initialized)
			f.ready(cluster)
			equal(t, "the endpoint", cluster.Status.ControlPlaneEndpoint, fleetv1.Endpoint{Host: "192.0.2.10", Port: 6443})
			f.condition(cluster, fleetv1.KubeconfigReadyCondition, isTrue, fleetv1.KubeconfigGeneratedReason)

			f.patchStatus(infra, `{"conditions":[{"type":"Ready","status":"False","reason":"FanBroken","message":"too hot"}]}`)
			f.notReady(cluster, fleetv1.DegradedReason, "FanBroken: too hot")
			equal(t, "the phase", cluster.Status.Phase, fleetv1.ClusterProvisioned)
		})
	}
}

func TestAProvidersCRDRoleAndObjectMayBeInstalledOneByOne(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	metal := f.newProvider("Metal")
	cluster := f.register("piecemeal", metal.asInfrastructure("rack"))
	f.notReady(cluster, fleetv1.CRDMissingReason, "Metal", "install its provider")
	crd := metal.install("")
	f.notReady(cluster, fleetv1.NotAProviderReason, contract.CurrentLabel)
	f.patch(crd, `{"metadata":{"labels":{%q:"v1"}}}`, contract.CurrentLabel)
	f.notReady(cluster, fleetv1.ForbiddenReason, fleetv1.AggregateLabel)
	metal.grant()
	f.notReady(cluster, fleetv1.ObjectMissingReason, "Metal rack")
	f.patchStatus(metal.create("rack"), `{"ready":true}`)
	f.ready(cluster)

	f.delete(crd)
	f.notReady(cluster, fleetv1.CRDMissingReason)
	f.awaitGone(crd)
	metal.install("v1beta1")
	f.patchStatus(metal.create("rack"), `{"ready":true}`)
	f.ready(cluster)
}

func TestAKindWithoutTheContractIsRefusedAndUntouched(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	secret := f.secret("not-a-provider")
	f.hub.MustCreate(t, secret)
	unlabelled := f.installedProvider("Database", "")
	database := unlabelled.create("orders")

	cluster := f.register("grasping", deleting, unlabelled.asControlPlane("orders"), func(c *fleetv1.Cluster) {
		c.Spec.InfrastructureRef = &fleetv1.ProviderRef{Kind: "Secret", Name: secret.Name}
	})
	f.condition(cluster, fleetv1.InfrastructureReadyCondition, isFalse, fleetv1.NotAProviderReason, "Secret not-a-provider")
	f.condition(cluster, fleetv1.ControlPlaneReadyCondition, isFalse, fleetv1.NotAProviderReason, "Database orders")
	f.delete(cluster)
	f.awaitGone(cluster)
	f.mustBeUntouched(secret)
	f.mustBeUntouched(database)
}

func TestAnObjectThatIsNotOursIsNeverChanged(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	metal := f.installedProvider("Metal", "v1beta2")
	owner := f.secret("another-controller")
	f.hub.MustCreate(t, owner)
	theirs := metal.create("theirs")
	f.patchStatus(theirs, `{"ready":true}`)
	f.patch(theirs, `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Secret","name":%q,"uid":%q,"controller":true}]}}`, owner.Name, owner.UID)
	observer := f.register("observer", deleting, metal.asInfrastructure("theirs"))
	f.condition(observer, fleetv1.InfrastructureReadyCondition, isTrue, fleetv1.ProvisionedReason, "only observes")
	f.delete(observer)
	f.awaitGone(observer)
	f.mustBeUntouched(theirs)

	rack := metal.create("rack")
	first := f.register("first-claim", metal.asInfrastructure("rack"))
	f.await(rack, func() bool { return rack.GetLabels()[fleetv1.ClusterLabel] == first.Name })
	thief := f.register("second-claim", deleting, metal.asInfrastructure("rack"))
	f.notReady(thief, fleetv1.NameTakenReason, "belongs to Cluster first-claim")
	f.delete(thief)
	f.awaitGone(thief)
	f.mustBeUntouched(rack)

	// Under Orphan the object stays, and is free for the next Cluster.
	heir := f.register("third-claim", metal.asInfrastructure("rack"))
	f.notReady(heir, fleetv1.NameTakenReason)
	f.delete(first)
	f.await(rack, func() bool { return rack.GetLabels()[contract.ClusterNameLabel] == heir.Name })
}

func TestDeleteRemovesTheControlPlaneFirstAndWaitsWhilePaused(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	metal := f.installedProvider("Metal", "v1beta2")
	infra, controlPlane := metal.create("rack"), metal.create("plane")
	f.patch(infra, addFinalizer)
	f.patch(controlPlane, `{"metadata":{"finalizers":["example.com/hold"],"annotations":{%q:"by-hand"}}}`, contract.PausedAnnotation)
	cluster := f.register("retired", deleting, paused, metal.asInfrastructure("rack"), metal.asControlPlane("plane"))
	f.await(infra, func() bool { return infra.GetAnnotations()[contract.PausedAnnotation] != "" })

	f.delete(cluster)
	f.notReady(cluster, fleetv1.DeletingReason, "paused")
	f.await(controlPlane)
	equal(t, "the control plane's deletion", controlPlane.GetDeletionTimestamp(), nil)

	f.patch(cluster, `{"spec":{"paused":false}}`)
	f.notReady(cluster, fleetv1.DeletingReason, "Metal plane")
	f.await(controlPlane, func() bool { return controlPlane.GetDeletionTimestamp() != nil })
	equal(t, "somebody else's pause", controlPlane.GetAnnotations()[contract.PausedAnnotation], "by-hand")
	f.await(infra, func() bool { return infra.GetAnnotations()[contract.PausedAnnotation] == "" })
	equal(t, "the infrastructure's deletion", infra.GetDeletionTimestamp(), nil)

	f.patch(controlPlane, removeFinalizer)
	f.notReady(cluster, fleetv1.DeletingReason, "Metal rack")
	f.patch(infra, removeFinalizer)
	f.awaitGone(infra)
	f.awaitGone(cluster)
	f.awaitEvent(cluster, "Normal Deleted: deleted Metal plane")
	f.awaitEvent(cluster, "Normal Deleted: deleted Metal rack")
}
