package cluster_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/test/harness"
)

const connectorFinalizer = "cnrm.cloud.google.com/finalizer"

// fakeConnector simulates Config Connector, and Google behind it, for the objects of one Cluster.
// It acts only while a test waits in runUntil, so the test can read and set Google's state in between.
type fakeConnector struct {
	fleet
	cluster string
	// immutable holds the immutable fields of each object as they were first seen. Config Connector's webhook refuses a change.
	immutable map[types.UID]string

	// The state at Google.
	accounts sets.Set[string]  // By email address.
	keys     map[string]string // From a key's name to its account's email address.
	bindings sets.Set[string]  // Each is "role member".
	// revokedBindings counts the bindings that were ever removed.
	revokedBindings int
	// otherPrincipals is how many of the 1,500 places in the project's IAM policy others have taken.
	otherPrincipals int
	gkeCluster      *googleCluster
	nodePool        *googleNodePool
}

func (f fleet) newConnector(cluster string) *fakeConnector {
	return &fakeConnector{
		fleet: f, cluster: cluster, immutable: map[types.UID]string{}, accounts: sets.New[string](), keys: map[string]string{}, bindings: sets.New[string](),
	}
}

// connectorKind says how the fakeConnector handles one kind.
type connectorKind struct {
	name            string
	immutableFields []string
	// apply brings Google in line with an object, and sets the object's status fields. Its error is the message of UpdateFailed.
	apply func(*unstructured.Unstructured) error
	// destroy deletes at Google what the object stands for.
	destroy func(*unstructured.Unstructured)
}

// kinds lists the account first. That is the worst order for a deletion, since the objects that refer to it then find it gone.
func (c *fakeConnector) kinds() []connectorKind {
	return []connectorKind{
		{"IAMServiceAccount", []string{"spec.resourceID"}, c.applyAccount, c.destroyAccount},
		{"IAMPolicyMember", []string{"spec"}, c.applyMember, c.destroyMember},
		{"IAMServiceAccountKey", []string{"spec"}, c.applyKey, c.destroyKey},
		{"ContainerCluster", []string{"spec.initialNodeCount"}, c.applyCluster, func(*unstructured.Unstructured) { c.gkeCluster = nil }},
		{"ContainerNodePool", []string{"spec.initialNodeCount"}, c.applyNodePool, func(*unstructured.Unstructured) { c.nodePool = nil }},
	}
}

// runUntil reconciles every object again and again, until each check holds.
func (c *fakeConnector) runUntil(checks ...func() bool) {
	c.Helper()
	harness.Eventually(c, func() error {
		if err := c.reconcileAll(); err != nil {
			return err
		}
		if i := slices.IndexFunc(checks, func(holds func() bool) bool { return !holds() }); i >= 0 {
			cluster := &fleetv1.Cluster{ObjectMeta: c.meta(c.cluster)}
			_ = c.get(cluster) // Only for the message.
			return fmt.Errorf("check %d does not hold. Google has the keys %v, the bindings %v and the pool %+v. The Cluster says %v",
				i, c.keys, c.bindings, c.nodePool, meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ReadyCondition))
		}
		return nil
	})
}

// isReady returns a check that the Cluster is Ready at its current generation.
func (f fleet) isReady(cluster *fleetv1.Cluster) func() bool {
	return func() bool {
		harness.Must(f, f.get(cluster))
		ready := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ReadyCondition)
		return ready != nil && ready.Status == isTrue && ready.ObservedGeneration == cluster.Generation
	}
}

func (c *fakeConnector) reconcileAll() error {
	for _, kind := range c.kinds() {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(c.google(kind.name, "").GroupVersionKind())
		if err := c.hub.List(context.Background(), list, client.InNamespace(c.namespace), client.MatchingLabels{fleetv1.ClusterLabel: c.cluster}); err != nil {
			return err
		}
		for i := range list.Items {
			if err := c.reconcile(kind, &list.Items[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *fakeConnector) reconcile(kind connectorKind, obj *unstructured.Unstructured) error {
	ctx := context.Background()
	var immutable string
	for _, path := range kind.immutableFields {
		immutable += path + "=" + field(obj, path) + " "
	}
	if before, seen := c.immutable[obj.GetUID()]; seen && before != immutable {
		c.Fatalf("Config Connector's webhook would have refused to change %s %s from %s to %s", kind.name, obj.GetName(), before, immutable)
	}
	c.immutable[obj.GetUID()] = immutable

	if obj.GetDeletionTimestamp() != nil {
		if !controllerutil.RemoveFinalizer(obj, connectorFinalizer) {
			return nil
		}
		if !configconnector.Protected(obj) {
			kind.destroy(obj)
		}
		return c.hub.Update(ctx, obj)
	}
	if controllerutil.AddFinalizer(obj, connectorFinalizer) {
		if err := c.hub.Update(ctx, obj); err != nil {
			return err
		}
	}
	condition := map[string]any{"type": "Ready", "status": "True", "reason": "UpToDate"}
	if err := kind.apply(obj); errors.Is(err, errDependencyNotReady) {
		condition = map[string]any{"type": "Ready", "status": "False", "reason": "DependencyNotReady", "message": err.Error()}
	} else if err != nil {
		condition = map[string]any{"type": "Ready", "status": "False", "reason": "UpdateFailed", "message": "Update call failed: " + err.Error()}
	}
	c.setStatus(obj, obj.GetGeneration(), "observedGeneration")
	c.setStatus(obj, []any{condition}, "conditions")
	status, err := json.Marshal(obj.Object["status"])
	harness.Must(c, err)
	// A patch cannot conflict, so what was done at Google is always recorded.
	if err := c.hub.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":%s}`, status))); err != nil {
		return err
	}
	if privateKey := field(obj, "status.privateKey"); privateKey != "" {
		file, err := base64.StdEncoding.DecodeString(privateKey)
		harness.Must(c, err)
		return c.writeKeySecret(obj, file)
	}
	return nil
}

var errDependencyNotReady = errors.New("a reference is not ready")

func (c *fakeConnector) setStatus(obj *unstructured.Unstructured, value any, path ...string) {
	harness.Must(c, unstructured.SetNestedField(obj.Object, value, append([]string{"status"}, path...)...))
}

// writeKeySecret replaces a key's whole Secret, labels and annotations included, as Config Connector does every few minutes.
func (f fleet) writeKeySecret(key *unstructured.Unstructured, file []byte) error {
	secret := f.secret(key.GetName())
	secret.Type, secret.Data = corev1.SecretTypeOpaque, map[string][]byte{"key.json": file}
	secret.Labels = map[string]string{"managed-by-cnrm": "true"}
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: key.GetAPIVersion(), Kind: key.GetKind(), Name: key.GetName(), UID: key.GetUID()}}
	err := f.hub.Update(context.Background(), secret)
	if apierrors.IsNotFound(err) {
		return f.hub.Create(context.Background(), secret)
	}
	return err
}

func accountEmail(account *unstructured.Unstructured) string {
	project := configconnector.Project(account)
	if domain, name, scoped := strings.Cut(project, ":"); scoped {
		project = name + "." + domain
	}
	return field(account, "spec.resourceID") + "@" + project + ".iam.gserviceaccount.com"
}

func (c *fakeConnector) applyAccount(obj *unstructured.Unstructured) error {
	c.accounts.Insert(accountEmail(obj))
	c.setStatus(obj, accountEmail(obj), "email")
	return nil
}

// destroyAccount also removes the account's keys and roles, as Google does.
func (c *fakeConnector) destroyAccount(obj *unstructured.Unstructured) {
	email := accountEmail(obj)
	c.accounts.Delete(email)
	for name, owner := range c.keys {
		if owner == email {
			delete(c.keys, name)
		}
	}
	for binding := range c.bindings {
		if strings.HasSuffix(binding, ":"+email) {
			c.bindings.Delete(binding)
			c.revokedBindings++
		}
	}
}

// resolveAccount returns the email address that an object gives, or else that of the IAMServiceAccount that it names.
func (c *fakeConnector) resolveAccount(email, objectName string) (string, error) {
	if email != "" {
		return email, nil
	}
	account := c.google("IAMServiceAccount", objectName)
	if c.get(account) != nil || !configconnector.ReadinessOf(account).Ready {
		return "", errDependencyNotReady
	}
	return accountEmail(account), nil
}

func (c *fakeConnector) bindingOf(member *unstructured.Unstructured) (binding, email string, err error) {
	email, err = c.resolveAccount(strings.TrimPrefix(field(member, "spec.member"), "serviceAccount:"), field(member, "spec.memberFrom.serviceAccountRef.name"))
	return field(member, "spec.role") + " serviceAccount:" + email, email, err
}

func (c *fakeConnector) applyMember(obj *unstructured.Unstructured) error {
	binding, email, err := c.bindingOf(obj)
	switch {
	case err != nil:
		return err
	case !c.accounts.Has(email):
		return fmt.Errorf("error setting policy member: googleapi: Error 400: Service account %s does not exist., badRequest", email)
	case !c.bindings.Has(binding) && c.otherPrincipals+c.bindings.Len() >= 1500:
		// The real message repeats the request several times before it gives the cause.
		return fmt.Errorf("error setting policy member: %sgoogleapi: Error 400: "+
			"The number of members in the policy (1,501) is larger than the maximum allowed size 1,500., badRequest",
			strings.Repeat("Request `Create IAM Members "+binding+"` returned error: ", 3))
	}
	c.bindings.Insert(binding)
	return nil
}

// destroyMember makes no call to Google if the IAMServiceAccount that the member names is gone.
func (c *fakeConnector) destroyMember(obj *unstructured.Unstructured) {
	if binding, _, err := c.bindingOf(obj); err == nil && c.bindings.Has(binding) {
		c.bindings.Delete(binding)
		c.revokedBindings++
	}
}

func (c *fakeConnector) accountOfKey(key *unstructured.Unstructured) (string, error) {
	return c.resolveAccount(field(key, "spec.serviceAccountRef.external"), field(key, "spec.serviceAccountRef.name"))
}

func (c *fakeConnector) applyKey(obj *unstructured.Unstructured) error {
	email, err := c.accountOfKey(obj)
	switch name := field(obj, "status.name"); {
	case err != nil:
		return err
	case name != "" && c.keys[name] == "":
		return errors.New("underlying resource no longer exists and can't be recreated without creating a brand new resource")
	case name != "":
		return nil
	case !c.accounts.Has(email):
		return fmt.Errorf("error applying desired state: googleapi: Error 404: Service account %s does not exist., notFound", email)
	}
	id := rand.String(20)
	name := "projects/-/serviceAccounts/" + email + "/keys/" + id
	c.keys[name] = email
	file := fmt.Appendf(nil, `{"client_email":%q,"private_key_id":%q,"private_key":%q}`, email, id, rand.String(40))
	c.setStatus(obj, name, "name")
	c.setStatus(obj, base64.StdEncoding.EncodeToString(file), "privateKey")
	return nil
}

// destroyKey makes no call to Google if the IAMServiceAccount that the key names is gone.
func (c *fakeConnector) destroyKey(obj *unstructured.Unstructured) {
	if _, err := c.accountOfKey(obj); err == nil {
		delete(c.keys, field(obj, "status.name"))
	}
}
