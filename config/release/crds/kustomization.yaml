apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crd/tenderfleet.io_clusters.yaml
  - ../../crd/tenderfleet.io_syncedobjects.yaml
  - ../../crd/tenderfleet.io_syncedobjectrevisions.yaml
  - ../../crd/tenderfleet.io_rolloutstrategies.yaml
  - ../../crd/tenderfleet.io_rolloutrequests.yaml
components: [../keep]
patches:
  # Each condition has only one writer. Marking it atomic keeps its fields out of managedFields, which the API server
  # decodes several times on every write. This is a patch because no controller-gen marker can be put on metav1.Condition.
  # The target must list only the CRDs whose status has conditions.
  - target: {kind: CustomResourceDefinition, name: (clusters|syncedobjects).tenderfleet.io}
    patch: |
      - op: add
        path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/conditions/items/x-kubernetes-map-type
        value: atomic
