package agentmonitoring

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

// The maximum lengths of generated IDs. The first is Google's limit, and the second is well within Google's.
const (
	accountIDLimit = 30
	secretIDLimit  = 100
)

func accountKind() schema.GroupVersionKind { return configconnector.Kind("iam", "IAMServiceAccount") }
func memberKind() schema.GroupVersionKind  { return configconnector.Kind("iam", "IAMPolicyMember") }
func keyKind() schema.GroupVersionKind     { return configconnector.Kind("iam", "IAMServiceAccountKey") }

// grant is a role of the account, with the suffix of its IAMPolicyMember's name.
type grant struct{ suffix, role string }

func grants() []grant {
	return []grant{{"-logs", "roles/logging.logWriter"}, {"-metrics", "roles/monitoring.metricWriter"}}
}

// objectName is the name of the account and of the key, and so of the Secret that Config Connector writes.
func objectName(cluster *fleetv1.Cluster) string { return cluster.Name + "-" + component }

// object returns an empty object with the name that it has for a Cluster.
func object(cluster *fleetv1.Cluster, kind schema.GroupVersionKind, suffix string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	obj.SetNamespace(cluster.Namespace)
	obj.SetName(objectName(cluster) + suffix)
	return obj
}

func accountID(cluster *fleetv1.Cluster) string {
	return fleetv1.ExternalName(cluster.Namespace, cluster.Name, accountIDLimit)
}

func secretName(cluster *fleetv1.Cluster, project string) string {
	return "projects/" + project + "/secrets/" + component + "-" + fleetv1.ExternalName(cluster.Namespace, cluster.Name, secretIDLimit)
}

// accountEmail derives an account's email address as Google does, so that it is known before the account exists.
func accountEmail(cluster *fleetv1.Cluster, project string) string {
	if domain, name, scoped := strings.Cut(project, ":"); scoped {
		project = name + "." + domain
	}
	return accountID(cluster) + "@" + project + ".iam.gserviceaccount.com"
}

// mutateAccount normally lets the account outlive its object. The exception is an account whose key refers to it by name:
// when the namespace is deleted, Config Connector may drop that key's object without revoking it. The key's spec is immutable,
// and replacing the object would change the key on the cluster. So the account is then deleted at Google, which ends its keys.
func mutateAccount(obj, key *unstructured.Unstructured, cluster *fleetv1.Cluster, project string) error {
	configconnector.SetProject(obj, project)
	if refersToAccountByName(key) {
		configconnector.Unprotect(obj)
	} else {
		configconnector.Protect(obj)
	}
	return configconnector.MergeSpec(obj, map[string]string{
		"resourceID":  accountID(cluster),
		"description": "Writes the logs and metrics of Tender's Cluster " + client.ObjectKeyFromObject(cluster).String(),
	})
}

// refersToAccountByName recognizes a key or a policy member of Tender's first release. Newer ones give the account's
// email address instead, so that Config Connector can revoke them after the IAMServiceAccount is gone.
func refersToAccountByName(obj *unstructured.Unstructured) bool {
	return configconnector.StringField(obj, "spec", "serviceAccountRef", "name") != "" ||
		configconnector.StringField(obj, "spec", "memberFrom", "serviceAccountRef", "name") != ""
}

// mutateMember leaves the member unprotected, so that deleting it, alone or with its namespace, revokes the role.
// A member of the first release is protected instead, since it is about to be replaced and the role must stay meanwhile.
func mutateMember(obj *unstructured.Unstructured, cluster *fleetv1.Cluster, project, role string) error {
	if refersToAccountByName(obj) {
		configconnector.Protect(obj)
		return nil
	}
	configconnector.Unprotect(obj)
	return configconnector.MergeSpec(obj, memberSpec{
		Member:      "serviceAccount:" + accountEmail(cluster, project),
		Role:        role,
		ResourceRef: configconnector.Ref{Kind: "Project", External: "projects/" + project},
	})
}

type memberSpec struct {
	Member      string              `json:"member"`
	Role        string              `json:"role"`
	ResourceRef configconnector.Ref `json:"resourceRef"`
}

// mutateKey leaves the key unprotected. Config Connector cannot adopt a key, so
// one that outlived its object would stay valid with nobody to revoke it.
func mutateKey(obj *unstructured.Unstructured, cluster *fleetv1.Cluster, project string) error {
	configconnector.SetProject(obj, project)
	if refersToAccountByName(obj) {
		return nil // The spec is immutable.
	}
	return configconnector.MergeSpec(obj, map[string]configconnector.Ref{"serviceAccountRef": {External: accountEmail(cluster, project)}})
}
