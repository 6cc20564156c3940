package agentmonitoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

// iamObjects are the Config Connector objects of one Cluster.
type iamObjects struct {
	account, key *unstructured.Unstructured
	members      []*unstructured.Unstructured
}

// ensureIAMObjects creates or repairs the account, its roles and its key.
func (p *Plugin) ensureIAMObjects(ctx context.Context, c client.Client, owner plugin.Owner) (iamObjects, error) {
	cluster := owner.Cluster
	account, key := object(cluster, accountKind(), ""), object(cluster, keyKind(), "")
	existingKey := key.DeepCopy()
	if found, err := find(ctx, c, owner, existingKey); err != nil {
		return iamObjects{}, err
	} else if !found {
		existingKey = key.DeepCopy() // Discard what was read, which may be someone else's object.
	}

	var project string
	if _, err := owner.Ensure(ctx, c, account, func() (err error) {
		if project, err = p.project(cluster, account, existingKey); err != nil {
			return err
		}
		return mutateAccount(account, existingKey, cluster, project)
	}); err != nil {
		return iamObjects{}, err
	}

	objects := iamObjects{account: account, key: key}
	for _, grant := range grants() {
		member := object(cluster, memberKind(), grant.suffix)
		if _, err := owner.Ensure(ctx, c, member, func() error { return mutateMember(member, cluster, project, grant.role) }); err != nil {
			return iamObjects{}, err
		}
		if refersToAccountByName(member) {
			// Its spec is immutable. The role stays at Google, and the object that a later call creates takes it over.
			if err := deleteIfUnchanged(ctx, c, member); err != nil {
				return iamObjects{}, err
			}
		}
		objects.members = append(objects.members, member)
	}
	_, err := owner.Ensure(ctx, c, key, func() error { return mutateKey(key, cluster, project) })
	return objects, err
}

// project returns the account's Google project. It never changes while the account or its key exists, since Google cannot move an account.
func (p *Plugin) project(cluster *fleetv1.Cluster, account, key *unstructured.Unstructured) (string, error) {
	project := cmp.Or(configconnector.Project(account), configconnector.Project(key), cluster.Status.GKE.ProjectID)
	if project != "" {
		return project, nil
	}
	if cluster.Spec.GKE != nil {
		return "", plugin.Waiting("waiting for the GKE cluster, whose project the account goes in")
	}
	if p.settings.ProjectID == "" {
		return "", errors.New("the cluster has no project of its own: set plugins." + component + ".config.projectID")
	}
	return p.settings.ProjectID, nil
}

// checkReady returns nil once every object is ready. The account comes first, since the others fail for as long as it is missing.
func (o iamObjects) checkReady() error {
	if err := checkObjectReady(o.account); err != nil {
		return err
	}
	var problems []error
	for _, member := range o.members {
		problems = append(problems, o.checkDependent(member))
	}
	return mostSevere(append(problems, o.checkDependent(o.key))...)
}

// checkDependent explains why a policy member or the key is not ready.
func (o iamObjects) checkDependent(obj *unstructured.Unstructured) error {
	if obj.GetKind() == memberKind().Kind && refersToAccountByName(obj) {
		return plugin.Waiting("waiting for Config Connector to release IAMPolicyMember " + obj.GetName() + ", which is being replaced; the role stays granted")
	}
	err := checkObjectReady(obj)
	mentions := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case !isFailure(err):
		return err
	case mentions("members in the policy"):
		// Google's own message is left out: it gives the cause only after several hundred characters.
		return fmt.Errorf("the IAM policy of project %s is full, so IAMPolicyMember %s cannot grant its role. Google's limit is 1,500 principals and each "+
			"cluster takes two, so a project holds at most 750 clusters: remove principals that are no longer needed, or use another project "+
			"(plugins.%s.config.projectID, or a GKE cluster's spec.gke.projectID)",
			configconnector.Project(o.account), obj.GetName(), component)
	case mentions("no longer exists") && obj.GetKind() == keyKind().Kind:
		return fmt.Errorf("the key was deleted at Google: delete IAMServiceAccountKey %s to get a new one", obj.GetName())
	case mentions("does not exist"):
		// Config Connector tried before the account was there, and will try again.
		return plugin.Waiting(err.Error())
	}
	return err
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
