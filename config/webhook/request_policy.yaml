# The API server checks who may steer a rollout. That needs no webhook, so it also holds while no manager runs.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tender-requests
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector: {}
    objectSelector: {}
    matchPolicy: Equivalent
    resourceRules:
      - {apiGroups: [tenderfleet.io], apiVersions: ["*"], resources: [rolloutrequests], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [tenderfleet.io], apiVersions: ["*"], resources: [syncedobjects], operations: [UPDATE], scope: Namespaced}
  variables:
    - {name: before, expression: dyn(oldObject)}
    - {name: after, expression: dyn(object)}
    - {name: isRequest, expression: request.kind.kind == 'RolloutRequest'}
    # A request with this label is history, as in a backup, and is never carried out.
    - {name: outcome, expression: "variables.after.metadata.?labels[?'tenderfleet.io/outcome']"}
    - {name: isNew, expression: variables.isRequest && request.operation == 'CREATE' && !variables.outcome.hasValue()}
    - {name: verb, expression: string(variables.after.spec.action).lowerAscii()}
  validations:
    - expression: "!variables.isNew || variables.after.spec.user == request.userInfo.username"
      reason: Forbidden
      messageExpression: "'spec.user must be your own name, ' + request.userInfo.username"
    - expression: |-
        !variables.isNew || variables.verb == 'abort' ||
        authorizer.group('tenderfleet.io').resource('rolloutstrategies').namespace(request.namespace)
          .name(variables.after.spec.strategy).check(variables.verb).allowed()
      reason: Forbidden
      messageExpression: >-
        request.userInfo.username + ' may not ' + variables.verb + ' this: that needs the verb ' + variables.verb +
        ' on the RolloutStrategy ' + string(variables.after.spec.strategy) + ' (rolloutstrategies.tenderfleet.io) in namespace ' + request.namespace
    - expression: |-
        !variables.isRequest || !variables.outcome.hasValue() ||
        request.operation == 'UPDATE' && variables.outcome == variables.before.metadata.?labels[?'tenderfleet.io/outcome'] ||
        authorizer.requestResource.subresource('status').check('patch').allowed()
      reason: Forbidden
      message: >-
        the label tenderfleet.io/outcome is the hub's answer, so leave it out of a new request.
        Restoring a request that has it needs the right to patch rolloutrequests/status.
    - expression: |-
        !variables.isRequest || request.operation == 'CREATE' || variables.outcome.hasValue() ||
        !variables.before.metadata.?labels[?'tenderfleet.io/outcome'].hasValue()
      reason: Forbidden
      message: the label tenderfleet.io/outcome cannot be removed. To ask again, create another request.
    - expression: |-
        variables.isRequest || ['tenderfleet.io/approve', 'tenderfleet.io/promote', 'tenderfleet.io/abort'].all(key,
          !variables.after.metadata.?annotations[?key].hasValue() ||
          variables.after.metadata.?annotations[?key] == variables.before.metadata.?annotations[?key])
      reason: Forbidden
      message: >-
        the annotations tenderfleet.io/approve, promote and abort no longer steer a rollout. Create a RolloutRequest,
        as `tenderctl rollout approve`, `promote` and `abort` of the hub's version do.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tender-requests
spec:
  policyName: tender-requests
  validationActions: [Deny]
