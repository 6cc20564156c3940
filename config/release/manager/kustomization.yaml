apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: tender}
resources:
  - ../../rbac/role.yaml
  - ../../rbac/bindings.yaml
  - ../../rbac/providers.yaml
  - ../../rbac/metrics_reader.yaml
  - ../../rbac/diff.yaml
  - ../../manager/services.yaml
  - ../../manager/deployment.yaml
  - ../../webhook/service.yaml
  - ../../webhook/registration.yaml
  - ../../webhook/downgrade_policy.yaml
  - ../../webhook/request_policy.yaml
configMapGenerator:
  # The next upgrade reads this release's version, default configuration and list of objects from this ConfigMap.
  - name: tender-release
    namespace: tender-system
    literals: [version=v0.0.0-dev]
    files:
      - defaults.yaml=../../manager/config.yaml
      - inventory.txt
    options: {disableNameSuffixHash: true}
