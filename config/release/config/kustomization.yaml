apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tender-system
resources:
  - ../../manager/namespace.yaml
components: [../keep]
configMapGenerator:
  - name: tender-config
    files: [../../manager/config.yaml]
    options: {disableNameSuffixHash: true}
