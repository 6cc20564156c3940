package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// permission is a list of verbs, separated by spaces, that the user needs on one resource in one namespace.
type permission struct {
	resource  schema.GroupResource
	namespace string
	verbs     string
}

// checkAccess checks that the hub serves every kind that is to be installed, and that the user may write it.
func (i *Installer) checkAccess(ctx context.Context, options Options, upgrade bool) error {
	objects, err := i.Distribution.shippedObjects(i.Namespace)
	if err != nil {
		return err
	}
	for _, provider := range options.Providers {
		objects = append(objects, provider.Objects...)
	}
	needs, err := i.resolveResources(objects)
	if upgrade {
		for n := range needs {
			needs[n].verbs += " delete"
		}
	}
	configMaps := schema.GroupResource{Resource: "configmaps"}
	needs = append(needs, permission{configMaps, i.Namespace, "get create update patch"}, permission{configMaps, "", "list"},
		permission{schema.GroupResource{Resource: "pods"}, i.Namespace, "list"})
	return errors.Join(err, i.checkPermissions(ctx, needs))
}

// checkPermissions returns an error that lists every permission which the user lacks.
func (i *Installer) checkPermissions(ctx context.Context, needs []permission) error {
	allowed := func(attributes authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
		if err := i.Client.Create(ctx, review); err != nil {
			return false, fmt.Errorf("checking your permissions: %w", err)
		}
		return review.Status.Allowed, nil
	}
	if admin, err := allowed(authorizationv1.ResourceAttributes{Group: "*", Resource: "*", Verb: "*"}); admin || err != nil {
		return err
	}
	var lines []string
	for n, need := range needs {
		if slices.Contains(needs[:n], need) {
			continue
		}
		var denied []string
		for verb := range strings.FieldsSeq(need.verbs) {
			ok, err := allowed(authorizationv1.ResourceAttributes{
				Group: need.resource.Group, Resource: need.resource.Resource, Namespace: need.namespace, Verb: verb,
			})
			if err != nil {
				return err
			} else if !ok {
				denied = append(denied, verb)
			}
		}
		if len(denied) > 0 {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("  %s %s in %s", strings.Join(denied, ", "), need.resource, need.namespace), " in "))
		}
	}
	if len(lines) > 0 {
		return fmt.Errorf("you lack these permissions on the hub; run this as a cluster administrator:\n%s", strings.Join(lines, "\n"))
	}
	return nil
}
