# An infrastructure provider for clusters that are built outside the hub, for example by a pipeline or a technician.
# Whoever builds a cluster sets the status of its StaticCluster, so this provider needs no controller.
# A provider that has a controller would add its Namespace and Deployment to this file. To install it:
#
#   tenderctl init --provider config/samples/provider/infrastructure-static.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: staticclusters.infrastructure.example.com
  labels:
    cluster.x-k8s.io/provider: infrastructure-static
    # Version v1alpha1 of this kind implements version v1beta2 of Cluster API's provider contract.
    cluster.x-k8s.io/v1beta2: v1alpha1
spec:
  group: infrastructure.example.com
  names: {kind: StaticCluster, plural: staticclusters}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Provisioned, type: boolean, jsonPath: .status.initialization.provisioned}
        - {name: Host, type: string, jsonPath: .spec.controlPlaneEndpoint.host}
      schema:
        openAPIV3Schema:
          type: object
          description: StaticCluster represents machines that were set up outside the hub.
          properties:
            spec:
              type: object
              properties:
                controlPlaneEndpoint:
                  type: object
                  required: [host, port]
                  properties:
                    host: {type: string, minLength: 1}
                    port: {type: integer, format: int32, minimum: 1, maximum: 65535}
            status:
              type: object
              properties:
                initialization:
                  type: object
                  properties:
                    provisioned: {type: boolean}
                failureReason: {type: string}
                failureMessage: {type: string}
---
# Lets every manager on the hub read, label and delete StaticClusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: infrastructure-static-manager
  labels:
    cluster.x-k8s.io/provider: infrastructure-static
    tenderfleet.io/aggregate-to-manager: "true"
rules:
  - apiGroups: [infrastructure.example.com]
    resources: [staticclusters]
    verbs: [get, list, watch, patch, delete]
---
# Lets those who build the clusters update StaticClusters and their status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: infrastructure-static-builder
  labels:
    cluster.x-k8s.io/provider: infrastructure-static
rules:
  - apiGroups: [infrastructure.example.com]
    resources: [staticclusters, staticclusters/status]
    verbs: [get, list, watch, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: infrastructure-static-builder
  labels:
    cluster.x-k8s.io/provider: infrastructure-static
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: infrastructure-static-builder}
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: "${STATIC_BUILDERS_GROUP:=cluster-builders}"
