package identity

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,resourceNames=tender-identity,verbs=update

const (
	// HostnamesAnnotation on the identity Secret lists every host that delivery.url has had, separated by commas. A cluster keeps
	// the address that it joined with, so the endpoint's certificate covers all of them. The manager only adds to the list, and the
	// user drops a name by editing it. The list is on that Secret so that it is backed up, restored and replaced along with the CA.
	HostnamesAnnotation = "tenderfleet.io/hostnames"

	// MaxHostnames limits that list, because every TLS handshake carries it.
	MaxHostnames = 50
)

// hostOf returns the host of a valid delivery.url, which is empty if the URL is.
func hostOf(deliveryURL string) string {
	parsed, _ := url.Parse(deliveryURL) // The configuration has been validated.
	return strings.ToLower(parsed.Hostname())
}

// EarlierHostnames returns the hosts that delivery.url has had and no longer has. Clusters that joined then still use them.
func (h *Hub) EarlierHostnames(deliveryURL string) []string {
	current := hostOf(deliveryURL)
	return slices.DeleteFunc(slices.Clone(h.keptHostnames), func(name string) bool { return name == current })
}

// parseHostnames reads the annotation. People edit it, so it may have entries that no certificate can hold.
func parseHostnames(text string) (names, invalid []string) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(text), ",", " ")) {
		if net.ParseIP(name) == nil && len(validation.IsDNS1123Subdomain(name)) > 0 {
			invalid = append(invalid, name)
		} else if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, invalid
}

// addHostnames returns a list with the names that it lacks, as far as there is room. No name is evicted, because clusters may use it.
func addHostnames(names []string, more ...string) []string {
	names = slices.Clone(names)
	for _, name := range more {
		if name != "" && len(names) < MaxHostnames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// keepHostname adds a host to the Secret's list, and returns the list. If the write fails, the result still has the host, and the next
// call tries again even if delivery.url has changed by then.
func (r *Reconciler) keepHostname(ctx context.Context, secret *corev1.Secret, host string) (names []string, err error) {
	r.unstoredHostnames = addHostnames(r.unstoredHostnames, host)
	key, logger := client.ObjectKeyFromObject(secret), log.FromContext(ctx)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if secret == nil { // Another replica has written it meanwhile.
			secret = &corev1.Secret{}
			if err := r.Reader.Get(ctx, key, secret); err != nil {
				return err
			}
		}
		stored, invalid := parseHostnames(secret.Annotations[HostnamesAnnotation])
		if len(invalid) > 0 {
			logger.Info("Ignoring entries that are neither a DNS name nor an IP address: correct the annotation",
				"secret", key.String(), "annotation", HostnamesAnnotation, "entries", invalid)
		}
		if names = addHostnames(stored, r.unstoredHostnames...); len(names) == len(stored) {
			return nil
		}
		updated := secret
		secret = nil
		metav1.SetMetaDataAnnotation(&updated.ObjectMeta, HostnamesAnnotation, strings.Join(slices.Concat(names, invalid), ","))
		if err := r.Writer.Update(ctx, updated); err != nil {
			return err
		}
		logger.Info("The endpoint's certificate keeps these names until you drop them: back up the Secret again", "secret", key.String(), "names", names)
		return nil
	})
	if err != nil {
		return names, fmt.Errorf("recording the host of delivery.url in the Secret %s: %w", key, err)
	}
	r.unstoredHostnames = nil
	return names, nil
}
