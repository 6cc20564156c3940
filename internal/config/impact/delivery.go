package impact

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
)

const (
	// slowPollInterval is the longest interval that gets no warning.
	slowPollInterval = 15 * time.Minute
	// busyPollRate is the most polls a second that get no warning.
	busyPollRate = 1000
)

// served returns the Clusters that the hub publishes to, both before and after the edit.
func (a *analysis) served() clusterList {
	if !a.Before.Controllers.Delivery.Enabled || !a.After.Controllers.Delivery.Enabled {
		return nil
	}
	return a.kept
}

// joined returns the served Clusters that have connected. They keep the address and the CA that they joined with.
func (a *analysis) joined() clusterList { return a.served().where(hasJoined) }

func (a *analysis) deliveryController() {
	const field = "controllers.delivery.enabled"
	if a.After.Controllers.Delivery.Enabled {
		a.addFor(a.watchedAfter(), Changed, field, "the hub starts to publish their releases, with every edit that was made while it was off")
		return
	}
	a.addFor(a.kept, CutOff, field, "the hub stops publishing their releases and reading their reports; they keep running what they have")
}

func (a *analysis) deliveryListener() {
	before, after := a.Before.Delivery, a.After.Delivery
	oldHost, oldPort, _ := net.SplitHostPort(before.BindAddress) // Both addresses are valid.
	newHost, newPort, _ := net.SplitHostPort(after.BindAddress)
	switch {
	case oldPort != newPort:
		a.addFor(a.joined(), CutOff, "delivery.bindAddress", "once the pods restart, nothing listens on port %s, where the Service sends them; %s",
			oldPort, changePortsAdvice)
	case isLoopback(newHost) && !isLoopback(oldHost):
		a.addFor(a.joined(), CutOff, "delivery.bindAddress", "once the pods restart, only a proxy in the same pod can reach the endpoint on %s", newHost)
	case oldHost != newHost && !isEveryAddress(newHost):
		a.addFor(a.joined(), Risk, "delivery.bindAddress", "once the pods restart, the endpoint listens on %s alone, and a pod's address changes", newHost)
	}
	switch {
	case after.PlainHTTP && !before.PlainHTTP:
		a.addFor(a.joined(), CutOff, "delivery.plainHTTP", "they joined with TLS, which the endpoint stops serving once the pods restart; "+
			"first put a proxy at their address, with a certificate that they trust")
	case before.PlainHTTP && !after.PlainHTTP:
		a.addFor(a.joined(), CutOff, "delivery.plainHTTP", "once the pods restart, the endpoint refuses plain HTTP; "+
			"have their proxy forward with TLS, or join them again")
	}
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || ip.IsLoopback()
}

func isEveryAddress(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "" || ip.IsUnspecified()
}

// hostOf returns the host name in a configuration's delivery.url, which is empty if that is not set.
func hostOf(cfg *configuration) string {
	parsed, _ := url.Parse(cfg.Delivery.URL) // It is valid.
	return strings.ToLower(parsed.Hostname())
}

func (a *analysis) deliveryNames() {
	before, after := a.Before.Delivery, a.After.Delivery
	ownCertificate := after.TLSSecretName == "" && !after.PlainHTTP
	if before.URL != "" && strings.TrimSuffix(before.URL, "/") != strings.TrimSuffix(after.URL, "/") {
		certificate := "; any certificate of your own must keep the earlier name"
		if ownCertificate {
			certificate = "; the hub's certificate keeps the earlier name"
		}
		a.addFor(a.joined(), Risk, "delivery.url", "they go on using the address that they joined with, so keep %s reachable until they have joined again%s",
			before.URL, certificate)
		if after.URL == "" {
			a.add(Risk, "delivery.url", "without it, only pods on the hub can join")
		}
	}
	if host := hostOf(a.After); host != hostOf(a.Before) && host != "" && after.TLSSecretName != "" && !after.PlainHTTP {
		a.addFor(a.served(), Risk, "delivery.url", "they are no longer Published unless the certificate in Secret %s covers %s", after.TLSSecretName, host)
	}
	for _, name := range before.ExtraHostnames {
		sameName := func(other string) bool { return strings.EqualFold(other, name) }
		if !after.PlainHTTP && !sameName(hostOf(a.After)) && !slices.ContainsFunc(after.ExtraHostnames, sameName) {
			a.addFor(a.joined(), Risk, "delivery.extraHostnames",
				"the hub's certificate loses the name %s, unless delivery.url once had it; that cuts off any of them that joined with it", name)
		}
	}
}

func (a *analysis) deliveryCertificate() {
	const field = "delivery.tlsSecretName"
	before, after := a.Before.Delivery.TLSSecretName, a.After.Delivery.TLSSecretName
	switch {
	case slices.Contains(a.hub.MissingSecrets, after):
		a.warnOfMissingSecret(field, after)
	case a.After.Delivery.PlainHTTP:
		// The proxy has the certificate. The Secret only holds the CA for clusters that join from now on.
	case after == "":
		a.addFor(a.joined(), CutOff, field, "the hub goes back to its own CA, which those that joined with Secret %s do not trust; join them again", before)
	case before != "":
		a.addFor(a.joined(), Risk, field, "they trust only the CA that they joined with, so they are cut off unless it also issued Secret %s", after)
	case hostOf(a.Before) == hostOf(a.After):
		a.addFor(a.joined(), CutOff, field, "they trust only the hub's own CA, and get the certificate in Secret %s instead; "+
			"join them again, or use that certificate for a new delivery.url", after)
	default:
		a.addFor(a.joined(), Risk, field,
			"they trust only the hub's own CA, so they are cut off if Secret %s also covers the name that they joined with", after)
	}
}

func (a *analysis) warnOfMissingSecret(field, name string) {
	if len(a.served()) == 0 {
		a.add(Risk, field, "there is no Secret %s in the manager's namespace: create it first", name)
	}
	a.addFor(a.served(), Held, field, "there is no Secret %s in the manager's namespace, so they are no longer Published: create it first", name)
}

// tlsSettings warns of stricter settings. Flux itself uses TLS 1.3, whose cipher suites are fixed, so only something in between can fail.
func (a *analysis) tlsSettings() {
	before, after := a.Before.TLS, a.After.TLS
	switch {
	case a.After.Delivery.PlainHTTP:
	case after.MinVersion > before.MinVersion:
		a.addFor(a.joined(), Risk, "tls.minVersion", "once the pods restart, any of them behind a proxy that lacks %s is cut off; Flux itself supports it",
			after.MinVersion)
	case a.changed("tls.cipherSuites") && len(after.CipherSuites) > 0 && after.MinVersion != "VersionTLS13":
		a.addFor(a.joined(), Risk, "tls.cipherSuites",
			"once the pods restart, any of them behind a proxy with neither TLS 1.3 nor one of these suites is cut off")
	}
}

func (a *analysis) pollInterval() {
	const field = "delivery.pollInterval"
	before, after := a.Before.Delivery.PollInterval.Duration, a.After.Delivery.PollInterval.Duration
	following := a.served().where(func(cluster *fleetv1.Cluster) bool { return cluster.Spec.PollInterval == nil })
	polling := following.where(hasJoined)
	switch rate := float64(len(polling)) / after.Seconds(); {
	case after > before && after > slowPollInterval:
		a.addFor(following, Risk, field, "without a long poll, every later change takes up to %s to reach them, including a return to a shorter interval, "+
			"and an outage shows only after %s", config.FormatDuration(after), config.FormatDuration(a.After.Delivery.DisconnectAfter()))
	case after < before && rate > busyPollRate:
		a.addFor(polling, Risk, field, "without a long poll, together they poll %.0f times a second", rate)
	default:
		a.addFor(following, Changed, field, "each switches to the new interval at its next poll, within %s",
			config.FormatDuration(longestWait(polling, before)))
	}
}

// longestWait is how long clusters may take to poll. One that has yet to fetch the hub's interval goes by the last that it did.
func longestWait(clusters []*fleetv1.Cluster, interval time.Duration) time.Duration {
	for _, cluster := range clusters {
		if delivery := &cluster.Status.Delivery; delivery.LongPoll != fleetv1.LongPollWorking {
			interval = max(interval, delivery.PollInterval.Duration)
		}
	}
	return interval
}

func (a *analysis) longPoll() {
	before, after := a.Before.Delivery.LongPoll, a.After.Delivery.LongPoll
	if a.After.Delivery.Registry.Repository != "" {
		return
	}
	const field = "delivery.longPoll.enabled"
	switch following := a.served().where(func(cluster *fleetv1.Cluster) bool { return cluster.Spec.LongPoll == nil }); {
	case after.Enabled && !before.Enabled:
		a.addFor(following, Changed, field, "each keeps a request open from its next poll on, and then hears of a change at once")
	case before.Enabled && !after.Enabled:
		a.addFor(following, Changed, field, "each hears of a change only at its next poll")
	}
	if before.Duration != after.Duration {
		holding := a.served().where(func(cluster *fleetv1.Cluster) bool { return ptr.Deref(cluster.Spec.LongPoll, after.Enabled) })
		a.addFor(holding, Changed, "delivery.longPoll.duration",
			"the hub holds each one's long poll for up to %s", config.FormatDuration(after.Duration.Duration))
	}
}

func (a *analysis) registry() {
	before, after := a.Before.Delivery.Registry, a.After.Delivery.Registry
	noLongerServed := func(cluster *fleetv1.Cluster) bool { return NoLongerServed(a.Before, a.After, cluster) != "" }
	source := cmp.Or(before.Repository, "the hub's endpoint")
	a.addFor(a.served().where(noLongerServed), CutOff, "delivery.registry.repository",
		"they keep pulling from %s, which gets no more updates, until they join again; they keep running what they have", source)

	switch {
	case after.Repository == "":
	case slices.Contains(a.hub.MissingSecrets, after.SecretName):
		a.warnOfMissingSecret("delivery.registry.secretName", after.SecretName)
	case before.SecretName != after.SecretName && before.Repository == after.Repository:
		a.addFor(a.served(), Risk, "delivery.registry.secretName", "they get no updates unless the registry lets the hub push with the new credentials")
	}
	if a.NeedsSyncedObjects() {
		a.releasesWithSecrets()
	}
}
