package v1beta1

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	cliflag "k8s.io/component-base/cli/flag"
)

// ControllerNames returns the name of every controller: the keys under controllers, and config, which has no settings.
func ControllerNames() []string {
	var names []string
	for controller := range reflect.TypeFor[Controllers]().Fields() {
		names = append(names, controller.Tag.Get("json"))
	}
	return append(names, "config")
}

// Validate implements [Validator]. It checks the rules that involve more than one section.
func (c *ControllerManagerConfiguration) Validate(path *field.Path) field.ErrorList {
	errs := c.validateListeners(path)
	for _, name := range slices.Sorted(maps.Keys(c.Logging.Plugins)) {
		if _, known := c.Plugins[name]; !known {
			errs = append(errs, field.NotSupported(path.Child("logging", "plugins").Key(name), name, slices.Sorted(maps.Keys(c.Plugins))))
		}
	}
	return errs
}

// Validate implements [Validator].
func (l *Logging) Validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(l.Controllers)) {
		if !slices.Contains(ControllerNames(), name) {
			errs = append(errs, field.NotSupported(path.Child("controllers").Key(name), name, ControllerNames()))
		}
	}
	return errs
}

// Validate implements [Validator].
func (c *Cache) Validate(path *field.Path) field.ErrorList {
	errs := invalidIf(path.Child("watchFilter"), c.WatchFilter, validation.IsValidLabelValue(c.WatchFilter))
	seen := map[string]bool{}
	for i, namespace := range c.Namespaces {
		at := path.Child("namespaces").Index(i)
		errs = append(errs, invalidIf(at, namespace, validation.IsDNS1123Label(namespace))...)
		if seen[namespace] {
			errs = append(errs, field.Duplicate(at, namespace))
		}
		seen[namespace] = true
	}
	return errs
}

// retryJitter is client-go's leaderelection.JitterFactor.
const retryJitter = 1.2

// Validate implements [Validator]. client-go has the same rules, which would otherwise stop the manager as it starts.
func (l *LeaderElection) Validate(path *field.Path) field.ErrorList {
	if !l.LeaderElect {
		return nil
	}
	var errs field.ErrorList
	if l.LeaseDuration.Duration <= l.RenewDeadline.Duration {
		errs = append(errs, field.Invalid(path.Child("leaseDuration"), l.LeaseDuration.Duration.String(),
			fmt.Sprintf("must be longer than renewDeadline, which is %s", l.RenewDeadline.Duration)))
	}
	if least := time.Duration(retryJitter * float64(l.RetryPeriod.Duration)); l.RenewDeadline.Duration <= least {
		errs = append(errs, field.Invalid(path.Child("renewDeadline"), l.RenewDeadline.Duration.String(),
			fmt.Sprintf("must be longer than %s, which is %v times retryPeriod", least, retryJitter)))
	}
	if l.ResourceName == "" {
		errs = append(errs, field.Required(path.Child("resourceName"), ""))
	} else {
		errs = append(errs, invalidIf(path.Child("resourceName"), l.ResourceName, validation.IsDNS1123Subdomain(l.ResourceName))...)
	}
	if l.ResourceNamespace != "" {
		errs = append(errs, invalidIf(path.Child("resourceNamespace"), l.ResourceNamespace, validation.IsDNS1123Label(l.ResourceNamespace))...)
	}
	return errs
}

// Validate implements [Validator].
func (t *TLS) Validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	path = path.Child("cipherSuites")
	for i, name := range t.CipherSuites {
		if _, err := cliflag.TLSCipherSuites([]string{name}); err != nil {
			errs = append(errs, field.NotSupported(path.Index(i), name, cliflag.PreferredTLSCipherNames()))
		}
	}
	ecdsa := func(name string) bool { return strings.Contains(name, "_ECDSA_") }
	if len(errs) == 0 && len(t.CipherSuites) > 0 && t.MinVersion != "VersionTLS13" && !slices.ContainsFunc(t.CipherSuites, ecdsa) {
		errs = append(errs, field.Required(path, "Tender's own certificates need an ECDSA suite in the list, such as TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"))
	}
	return errs
}

// invalidIf joins the messages from one of apimachinery's checks into at most one error.
func invalidIf(path *field.Path, value string, complaints []string) field.ErrorList {
	if len(complaints) == 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value, strings.Join(complaints, "; "))}
}
