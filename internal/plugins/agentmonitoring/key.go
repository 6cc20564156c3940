package agentmonitoring

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

const (
	// keyFile is the entry of a Secret that holds the key.
	keyFile = "key.json"
	// copySuffix follows the name of Config Connector's Secret in the name of the plugin's copy.
	copySuffix = "-key"
	// storedAtAnnotation, on the account, names the secret in Secret Manager, so that it is found even after the settings change.
	storedAtAnnotation = fleetv1.Group + "/stored-at"
	// storedHashAnnotation is what Tender's first release put on Config Connector's Secret once it had stored the key.
	storedHashAnnotation = fleetv1.Group + "/stored"
)

// deliverKey stores the key in Secret Manager, copies it to a Secret of the plugin's own, and delivers that copy.
//
// Config Connector's Secret cannot be delivered directly: Config Connector replaces all of it every few minutes, which removes
// the syncable label. The copy is written only after the key is stored, so it is also the record that Google need not be asked again.
func (p *Plugin) deliverKey(ctx context.Context, c client.Client, owner plugin.Owner, objects iamObjects) error {
	source := &corev1.Secret{}
	if err := c.Get(ctx, client.ObjectKeyFromObject(objects.key), source); apierrors.IsNotFound(err) {
		return plugin.Waiting("waiting for Config Connector to write Secret " + objects.key.GetName())
	} else if err != nil {
		return fmt.Errorf("reading Secret %s: %w", objects.key.GetName(), err)
	}
	if err := checkKey(source, accountID(owner.Cluster), objects.key); err != nil {
		return err
	}

	key := source.Data[keyFile]
	keyCopy := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name + copySuffix}}
	result, err := owner.Ensure(ctx, c, keyCopy, func() error {
		stored := bytes.Equal(keyCopy.Data[keyFile], key) || source.Annotations[storedHashAnnotation] == fmt.Sprintf("sha256:%x", sha256.Sum256(key))
		if !stored || objects.account.GetAnnotations()[storedAtAnnotation] == "" {
			if err := p.storeKey(ctx, c, owner.Cluster, objects.account, key); err != nil {
				return err
			}
		}
		owner.Adopt(keyCopy)
		metav1.SetMetaDataLabel(&keyCopy.ObjectMeta, fleetv1.SyncableLabel, "true")
		keyCopy.Data = map[string][]byte{keyFile: key}
		return nil
	})
	if err != nil {
		return err
	}
	if result == controllerutil.OperationResultCreated {
		// A SyncedObject that reached the delivery controller before its Secret would be held. The Secret's watch event brings the next call.
		return plugin.Waiting("about to deliver Secret " + keyCopy.Name)
	}
	err = owner.Deliver(ctx, c, plugin.Delivery{
		Name:       component,
		Objects:    []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.settings.TargetNamespace}}},
		SecretRefs: []fleetv1.SecretRef{{Name: keyCopy.Name, TargetNamespace: p.settings.TargetNamespace, TargetName: p.settings.TargetName}},
	})
	if err != nil {
		return err
	}
	return labelIfReferenced(ctx, c, owner, source)
}

// labelIfReferenced keeps Config Connector's Secret syncable for as long as a user's own SyncedObject refers to it, as was
// possible with Tender's first release. That SyncedObject is still held for a moment at each rewrite, until it refers to the copy.
func labelIfReferenced(ctx context.Context, c client.Client, owner plugin.Owner, source *corev1.Secret) error {
	if source.Labels[fleetv1.SyncableLabel] == "true" {
		return nil
	}
	var list fleetv1.SyncedObjectList
	if err := c.List(ctx, &list, client.InNamespace(source.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing SyncedObjects: %w", err)
	}
	if !slices.ContainsFunc(list.Items, func(synced fleetv1.SyncedObject) bool {
		return synced.Labels[fleetv1.ComponentLabel] != component && slices.ContainsFunc(synced.Spec.SecretRefs, func(ref fleetv1.SecretRef) bool {
			return ref.Name == source.Name ||
				strings.ReplaceAll(ref.Name, "${cluster.name}", owner.Cluster.Name) == source.Name && selects(&synced.Spec, owner.Cluster)
		})
	}) {
		return nil
	}
	metav1.SetMetaDataLabel(&source.ObjectMeta, fleetv1.SyncableLabel, "true")
	if err := c.Update(ctx, source); err != nil {
		return fmt.Errorf("labelling Secret %s: %w", source.Name, err)
	}
	return nil
}

func selects(spec *fleetv1.SyncedObjectSpec, cluster *fleetv1.Cluster) bool {
	selector, err := metav1.LabelSelectorAsSelector(spec.ClusterSelector)
	return spec.AllClusters || spec.ClusterName == cluster.Name || err == nil && selector.Matches(labels.Set(cluster.Labels))
}

// storeKey puts the key in Secret Manager. It first notes the place on the account, so that a clean-up finds it whatever happens next.
func (p *Plugin) storeKey(ctx context.Context, c client.Client, cluster *fleetv1.Cluster, account *unstructured.Unstructured, key []byte) error {
	storedAt := account.GetAnnotations()[storedAtAnnotation]
	if storedAt == "" {
		storedAt = secretName(cluster, cmp.Or(p.settings.SecretManager.ProjectID, configconnector.Project(account)))
		configconnector.Annotate(account, storedAtAnnotation, storedAt)
		if err := c.Update(ctx, account); err != nil {
			return fmt.Errorf("annotating IAMServiceAccount %s: %w", account.GetName(), err)
		}
	}
	if err := checkStoredAt(cluster, storedAt); err != nil {
		return err
	}
	if err := p.secrets.Store(ctx, storedAt, key); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Stored the service account's key", "secret", storedAt)
	return nil
}

// checkKey makes sure that the Secret holds this account's current key, so that no other Secret of that name leaves the hub.
func checkKey(secret *corev1.Secret, accountID string, key *unstructured.Unstructured) error {
	var file struct {
		Email string `json:"client_email"`
		ID    string `json:"private_key_id"`
	}
	// The decoder's error is dropped, since it may quote the key.
	if json.Unmarshal(secret.Data[keyFile], &file) != nil || !strings.HasPrefix(file.Email, accountID+"@") {
		return fmt.Errorf("the Secret %s has no %s of the account %s, so it is left alone: delete it, for Config Connector to write its own",
			secret.Name, keyFile, accountID)
	}
	if name := configconnector.StringField(key, "status", "name"); name != "" && path.Base(name) != file.ID {
		return plugin.Waiting("Secret " + secret.Name + " still has an earlier key; if this lasts, delete it, for Config Connector to write the new one")
	}
	return nil
}

// checkStoredAt refuses an annotation that names another secret, which would let whoever edits it use the manager's rights at Google.
func checkStoredAt(cluster *fleetv1.Cluster, storedAt string) error {
	project, _, _ := strings.Cut(strings.TrimPrefix(storedAt, "projects/"), "/")
	if storedAt != secretName(cluster, project) {
		return fmt.Errorf("the annotation %s of IAMServiceAccount %s names a secret that is not this Cluster's: remove it",
			storedAtAnnotation, objectName(cluster))
	}
	return nil
}
