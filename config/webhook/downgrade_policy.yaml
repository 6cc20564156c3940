# An earlier tenderctl knows nothing of what a later manager holds back, so the API server refuses it instead. That works while
# no manager runs, and in the dry run with which tenderctl starts. The manager keeps the reasons in annotations of its Namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tender-downgrade
spec:
  # The API server always caches Namespaces. A ConfigMap here would make it cache all of those too.
  paramKind: {apiVersion: v1, kind: Namespace}
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: tender-system}
    objectSelector: {}
    matchPolicy: Equivalent
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        resourceNames: [clusters.tenderfleet.io, syncedobjects.tenderfleet.io]
        operations: [UPDATE]
        scope: Cluster
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments], resourceNames: [tender], operations: [UPDATE], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [tender-config], operations: [UPDATE], scope: Namespaced}
  variables:
    - {name: before, expression: dyn(oldObject)}
    - {name: after, expression: dyn(object)}
    - {name: byTenderctl, expression: "request.?options.?fieldManager.orValue('') == 'tenderctl'"}
    # The state version before and after the request: see internal/controllers/downgrade. Versions 1 and 2 are known by what they lack.
    - name: versions
      expression: |-
        [variables.before, variables.after].map(o,
          request.kind.kind == 'ConfigMap' ? 0 :
          request.kind.kind == 'Deployment' ? int(o.spec.template.metadata.?annotations[?'tenderfleet.io/state-version'].orValue(
            o.metadata.?annotations[?'tenderfleet.io/baseline'].hasValue() ? '2' : '1')) :
          request.name == 'syncedobjects.tenderfleet.io' ?
            (o.spec.versions.exists(v, v.?schema.openAPIV3Schema.properties.status.properties.rollout.hasValue()) ? 2 : 1) :
            (o.spec.versions.exists(v, v.?schema.openAPIV3Schema.properties.status.properties.delivery.properties.incarnation.hasValue()) ? 3 : 2))
    - name: reasons
      expression: |-
        params.metadata.?annotations.orValue({}).filter(key, key.startsWith('tenderfleet.io/needs-state-version-') &&
          int(key.split('-')[3]) <= variables.versions[0] && int(key.split('-')[3]) > variables.versions[1]
        ).map(key, string(params.metadata.annotations[key]))
    - name: pods
      expression: "[variables.before, variables.after].map(o, o.spec.template.spec)"
    - name: managers
      expression: variables.pods.map(pod, pod.containers.filter(c, c.name == 'manager')[0])
  validations:
    - expression: size(variables.reasons) == 0
      reason: Forbidden
      messageExpression: >-
        'an earlier version of Tender is not safe yet. ' + variables.reasons.join(' ') +
        ' If no manager runs to see that you have done so, delete this binding.'
    # The webhook has put the edits back by now, if a manager runs.
    - expression: |-
        request.kind.kind != 'Deployment' || !variables.byTenderctl || variables.versions[0] == 1 || variables.versions[1] > 1 ||
        ['affinity', 'securityContext', 'volumes'].all(field, variables.pods[0][?field] == variables.pods[1][?field]) &&
        ['args', 'env', 'resources', 'securityContext'].all(field, variables.managers[0][?field] == variables.managers[1][?field])
      reason: Forbidden
      message: >-
        this tenderctl would reset your edits of the Deployment, and no manager's webhook answered to keep them.
        Start the manager. If it cannot run, note your edits, delete this binding, and make them again afterwards.
    # An earlier tenderctl puts back the text from before the upgrade, even if someone has edited the configuration since.
    - expression: |-
        request.kind.kind != 'ConfigMap' || !variables.byTenderctl ||
        variables.after.metadata.?annotations[?'tenderfleet.io/for-release'] == variables.before.metadata.?annotations[?'tenderfleet.io/for-release'] ||
        variables.after.?data[?'config.yaml'] == variables.before.?data[?'config.yaml'] ||
        variables.after.?data[?'config.yaml'] != variables.before.?data[?'config.previous.yaml'] ||
        variables.before.metadata.?managedFields.orValue([]).exists(owner,
          owner.manager == 'tenderctl-upgrade' && owner.?fieldsV1[?'f:data'][?'f:config.yaml'].hasValue())
      reason: Forbidden
      message: >-
        this tenderctl would drop the edits that the configuration has had since the upgrade. To keep them, first run
        `kubectl patch configmap -n tender-system tender-config -p '{"data":{"config.previous.yaml":null}}'`.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tender-downgrade
spec:
  policyName: tender-downgrade
  paramRef: {name: tender-system, parameterNotFoundAction: Allow}
  validationActions: [Deny]
