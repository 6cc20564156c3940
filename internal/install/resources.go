package install

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// fitRequestsToLimits resolves a request that exceeds its limit, which the API server would refuse. That happens when the user set one
// of the two and the next version changes the other. The user's value stays, and the other one moves to meet it.
func (m *editMerger) fitRequestsToLimits(obj, live *unstructured.Unstructured) {
	for _, list := range []string{"containers", "initContainers"} {
		listPath := "spec.template.spec." + list
		containers, liveContainers := membersAt(obj.Object, listPath), membersAt(live.Object, listPath)
		for _, name := range containers.keys {
			m.fitContainerResources(containers.childPath(listPath, name), containers.values[name], liveContainers.values[name])
		}
	}
}

func (m *editMerger) fitContainerResources(path string, container, liveContainer any) {
	requests, limits := membersAt(container, "resources.requests"), membersAt(container, "resources.limits")
	// setting returns the value that a request or limit has after the apply, and whether it is the user's.
	setting := func(section, name string) (any, bool) {
		fullPath := fieldPath(path+".resources."+section, name)
		if value := membersAt(container, "resources."+section).values[name]; value != nil {
			shipped := slices.Contains(m.shippedPaths, fullPath)
			return value, !shipped || isWithinAny(fullPath, m.edited)
		}
		if m.owners.others.has(fullPath) {
			return membersAt(liveContainer, "resources."+section).values[name], true
		}
		return nil, false
	}
	for _, name := range slices.Concat(requests.keys, limits.keys) {
		request, requestIsUsers := setting("requests", name)
		limit, limitIsUsers := setting("limits", name)
		if order, ok := compareQuantities(request, limit); !ok || order <= 0 || requestIsUsers == limitIsUsers {
			continue
		}
		if limitIsUsers {
			requests.values[name] = limit
			m.warnings = append(m.warnings, fmt.Sprintf("the shipped %s request of %v is lowered to your limit of %v", name, request, limit))
		} else {
			limits.values[name] = request
			m.warnings = append(m.warnings, fmt.Sprintf("the shipped %s limit of %v is raised to your request of %v", name, limit, request))
		}
	}
}

// sameSetting reports whether two values of a field mean the same. The API server rewrites quantities, for example 0.5 as 500m.
func sameSetting(path string, a, b any) bool {
	if order, ok := compareQuantities(a, b); ok && strings.Contains(path, ".resources.") {
		return order == 0
	}
	return equalValues(a, b)
}

func compareQuantities(a, b any) (order int, ok bool) {
	first, firstErr := resource.ParseQuantity(fmt.Sprint(a))
	second, secondErr := resource.ParseQuantity(fmt.Sprint(b))
	return first.Cmp(second), firstErr == nil && secondErr == nil
}
