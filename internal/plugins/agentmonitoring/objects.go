package agentmonitoring

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/configconnector"
	"github.com/tenderfleet/tender/internal/watched"
)

// The longest ID of a service account, and one that is ample for a secret.
const (
	accountIDLimit = 30
	secretIDLimit  = 100
)

func accountKind() schema.GroupVersionKind { return configconnector.Kind("iam", "IAMServiceAccount") }
func memberKind() schema.GroupVersionKind  { return configconnector.Kind("iam", "IAMPolicyMember") }
func keyKind() schema.GroupVersionKind     { return configconnector.Kind("iam", "IAMServiceAccountKey") }

// grant is a role of the account, and the end of its IAMPolicyMember's name.
type grant struct{ suffix, role string }

func grants() []grant {
	return []grant{{"-logs", "roles/logging.logWriter"}, {"-metrics", "roles/monitoring.metricWriter"}}
}

// objectName is that of the account, of the key, and so of the key's Secret.
func objectName(cluster *fleetv1.Cluster) string { return cluster.Name + "-" + component }

func object(cluster *fleetv1.Cluster, kind schema.GroupVersionKind, suffix string) *unstructured.Unstructured {
	return watched.Object(kind, client.ObjectKey{Namespace: cluster.Namespace, Name: objectName(cluster) + suffix})
}

func accountID(cluster *fleetv1.Cluster) string {
	return fleetv1.ExternalName(cluster.Namespace, cluster.Name, accountIDLimit)
}

func secretName(cluster *fleetv1.Cluster, project string) string {
	return "projects/" + project + "/secrets/" + component + "-" + fleetv1.ExternalName(cluster.Namespace, cluster.Name, secretIDLimit)
}

type accountSpec struct {
	ResourceID  string `json:"resourceID"`
	Description string `json:"description"`
}

func shapeAccount(obj *unstructured.Unstructured, cluster *fleetv1.Cluster, project string) error {
	configconnector.Place(obj, project)
	configconnector.Protect(obj)
	return configconnector.MergeSpec(obj, accountSpec{
		ResourceID: accountID(cluster), Description: "Writes the logs and metrics of Tender's Cluster " + client.ObjectKeyFromObject(cluster).String(),
	})
}

type accountRef struct {
	ServiceAccountRef configconnector.Ref `json:"serviceAccountRef"`
}

type memberSpec struct {
	MemberFrom  accountRef          `json:"memberFrom"`
	Role        string              `json:"role"`
	ResourceRef configconnector.Ref `json:"resourceRef"`
}

func shapeMember(obj, account *unstructured.Unstructured, role string) error {
	configconnector.Protect(obj)
	return configconnector.MergeSpec(obj, memberSpec{
		MemberFrom: accountRef{configconnector.Ref{Name: account.GetName()}}, Role: role,
		ResourceRef: configconnector.Ref{Kind: "Project", External: "projects/" + configconnector.Project(account)},
	})
}

// shapeKey leaves the key unprotected. Config Connector cannot adopt a key, so
// one that outlived its object would stay valid with nobody to revoke it.
func shapeKey(obj, account *unstructured.Unstructured) error {
	configconnector.Place(obj, configconnector.Project(account))
	return configconnector.MergeSpec(obj, accountRef{configconnector.Ref{Name: account.GetName()}})
}
