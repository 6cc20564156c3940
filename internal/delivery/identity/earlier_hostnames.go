package identity

import "slices"

// EarlierHostnames returns the hosts that delivery.url has had and no longer has. Clusters that joined then still use them.
func (h *Hub) EarlierHostnames(deliveryURL string) []string {
	current := hostOf(deliveryURL)
	return slices.DeleteFunc(slices.Clone(h.keptHostnames), func(name string) bool { return name == current })
}
