apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crd/tenderfleet.io_clusters.yaml
  - ../../crd/tenderfleet.io_syncedobjects.yaml
