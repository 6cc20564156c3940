package agentmonitoring

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/configconnector"
	"github.com/tenderfleet/tender/internal/plugins"
)

const (
	// keyFile is the key's name in the Secret that Config Connector writes.
	keyFile = "key.json"
	// storedAtAnnotation, on the account, names the secret at Google, whatever the settings later say.
	storedAtAnnotation = fleetv1.Group + "/stored-at"
	// storedAnnotation, on the Secret, has the hash of the key that was stored, so that Google is not asked again.
	storedAnnotation = fleetv1.Group + "/stored"
)

// storeKey puts the key in Secret Manager, and only then lets a SyncedObject copy it.
func (p *Plugin) storeKey(ctx context.Context, cl client.Client, log logr.Logger, cluster *fleetv1.Cluster, account, key *unstructured.Unstructured) error {
	secret := &corev1.Secret{}
	if err := cl.Get(ctx, client.ObjectKeyFromObject(key), secret); apierrors.IsNotFound(err) {
		return plugins.Waiting("waiting for Config Connector to write Secret " + key.GetName())
	} else if err != nil {
		return fmt.Errorf("reading Secret %s: %w", key.GetName(), err)
	}
	if err := checkKey(secret, accountID(cluster), key); err != nil {
		return err
	}
	hash := fmt.Sprintf("sha256:%x", sha256.Sum256(secret.Data[keyFile]))
	storedAt := account.GetAnnotations()[storedAtAnnotation]
	if storedAt != "" && secret.Annotations[storedAnnotation] == hash && secret.Labels[fleetv1.SyncableLabel] == "true" {
		return nil
	}

	// The record comes first: whatever happens next, a clean-up knows where to look.
	if storedAt == "" {
		storedAt = secretName(cluster, cmp.Or(p.settings.SecretManager.ProjectID, configconnector.Project(account)))
		configconnector.Annotate(account, storedAtAnnotation, storedAt)
		if err := cl.Update(ctx, account); err != nil {
			return fmt.Errorf("annotating IAMServiceAccount %s: %w", account.GetName(), err)
		}
	}
	if err := checkStoredAt(cluster, storedAt); err != nil {
		return err
	}
	if err := p.secrets.Store(ctx, storedAt, secret.Data[keyFile]); err != nil {
		return err
	}
	log.Info("Stored the service account's key", "secret", storedAt)
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, storedAnnotation, hash)
	metav1.SetMetaDataLabel(&secret.ObjectMeta, fleetv1.SyncableLabel, "true")
	if err := cl.Update(ctx, secret); err != nil {
		return fmt.Errorf("labelling Secret %s: %w", secret.Name, err)
	}
	return nil
}

// checkKey makes sure that a Secret of the right name is this very key, before it leaves the hub.
func checkKey(secret *corev1.Secret, accountID string, key *unstructured.Unstructured) error {
	var file struct {
		Email string `json:"client_email"`
		ID    string `json:"private_key_id"`
	}
	// The decoder's error is dropped, since it may quote the key.
	if json.Unmarshal(secret.Data[keyFile], &file) != nil || !strings.HasPrefix(file.Email, accountID+"@") {
		return fmt.Errorf("the Secret %s has no %s of the account %s, so it is left alone: delete it, for Config Connector to write its own", secret.Name, keyFile, accountID)
	}
	if name := configconnector.Text(key, "status", "name"); name != "" && path.Base(name) != file.ID {
		return plugins.Waiting("Secret " + secret.Name + " still has an earlier key; if this lasts, delete it, for Config Connector to write the new one")
	}
	return nil
}

// checkStoredAt keeps an edited annotation from turning the manager's rights at Google on another Cluster's secret.
func checkStoredAt(cluster *fleetv1.Cluster, storedAt string) error {
	project, _, _ := strings.Cut(strings.TrimPrefix(storedAt, "projects/"), "/")
	if storedAt != secretName(cluster, project) {
		return fmt.Errorf("the annotation %s of IAMServiceAccount %s names a secret that is not this Cluster's: remove it", storedAtAnnotation, objectName(cluster))
	}
	return nil
}
