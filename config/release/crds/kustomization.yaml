apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crd/tenderfleet.io_clusters.yaml
  - ../../crd/tenderfleet.io_syncedobjects.yaml
patches:
  # A condition has one writer. Saying so keeps its fields out of managedFields, which the API
  # server decodes many times over on each write. No marker can say it of metav1.Condition.
  - target: {kind: CustomResourceDefinition}
    patch: |
      - op: add
        path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/conditions/items/x-kubernetes-map-type
        value: atomic
