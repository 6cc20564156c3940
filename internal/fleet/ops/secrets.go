package ops

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// standInSecrets let a preview render without the data of any Secret.
type standInSecrets struct {
	// syncable are the Secrets that may be copied. It is nil if the user may not list them, and each is then assumed to exist.
	syncable sets.Set[string]
	assumed  bool
}

func (f Fleet) standInSecrets(ctx context.Context) (*standInSecrets, error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	err := f.List(ctx, list, client.InNamespace(f.Namespace), client.MatchingLabels{fleetv1.SyncableLabel: "true"})
	if apierrors.IsForbidden(err) {
		return &standInSecrets{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing the names of the Secrets that may be copied: %w", err)
	}
	names := sets.New[string]()
	for _, secret := range list.Items {
		names.Insert(secret.Name)
	}
	return &standInSecrets{syncable: names}, nil
}

// get returns a Secret that stands in for the one of that name.
func (s *standInSecrets) get(name string) *corev1.Secret {
	if s.syncable == nil {
		s.assumed = true
	} else if !s.syncable.Has(name) {
		return nil
	}
	return render.StandIn(name)
}

// realSecrets reads each Secret once. Rendering cannot tell an error from a Secret that does not exist, so err keeps the first.
func (f Fleet) realSecrets(ctx context.Context, err *error) render.Secrets {
	known := map[string]*corev1.Secret{}
	return func(name string) *corev1.Secret {
		if _, isKnown := known[name]; !isKnown {
			secret := &corev1.Secret{}
			if readErr := f.Get(ctx, f.Key(name), secret); readErr == nil {
				known[name] = secret
			} else if apierrors.IsNotFound(readErr) {
				known[name] = nil
			} else {
				*err = cmp.Or(*err, fmt.Errorf("reading a Secret that secretRefs names: %w", readErr))
			}
		}
		return known[name]
	}
}
