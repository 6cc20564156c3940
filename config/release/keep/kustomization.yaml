# Deleting the Namespace destroys the hub's identity, and deleting a CRD destroys the fleet. Flux, Argo CD and Helm leave them alone.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Namespace|CustomResourceDefinition}
    patch: |
      apiVersion: v1
      kind: any
      metadata:
        name: any
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          helm.sh/resource-policy: keep
          kustomize.toolkit.fluxcd.io/prune: disabled
