package v1beta1

import (
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Validate implements Validator.
func (d Delivery) Validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if d.URL != "" {
		switch u, err := url.Parse(d.URL); {
		case err != nil || u.Scheme != "https" && u.Scheme != "http" || !isHost(u.Hostname()) || !isPort(u.Port()):
			errs = append(errs, field.Invalid(path.Child("url"), d.URL, "must be such as https://hub.example.com or https://192.0.2.1:5443"))
		case strings.TrimSuffix(d.URL, "/") != u.Scheme+"://"+u.Host:
			errs = append(errs, field.Invalid(path.Child("url"), d.URL, "must have a scheme and a host alone: an OCI endpoint cannot be under a path"))
		case u.Scheme == "http" && !d.PlainHTTP:
			errs = append(errs, field.Invalid(path.Child("url"), d.URL, "the endpoint serves TLS: write https://, or set plainHTTP"))
		}
	}
	for i, host := range d.ExtraHostnames {
		if !isHost(strings.TrimPrefix(host, "*.")) {
			errs = append(errs, field.Invalid(path.Child("extraHostnames").Index(i), host, "must be a DNS name or an IP address, with no scheme or port"))
		}
	}
	return append(errs, validateSecretName(path.Child("tlsSecretName"), d.TLSSecretName)...)
}

var repositoryPath = regexp.MustCompile(`^(/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*)*/?$`)

// Validate implements Validator.
func (r Registry) Validate(path *field.Path) field.ErrorList {
	errs := validateSecretName(path.Child("secretName"), r.SecretName)
	if r.Repository == "" {
		return errs
	}
	address := strings.TrimPrefix(r.Repository, "http://")
	u, err := url.Parse("//" + address)
	wellFormed := err == nil && u.Host+u.Path == address && isHost(u.Hostname()) && isPort(u.Port())
	// A host with no dot or port would be mistaken for a name on a public registry.
	if !wellFormed || !strings.ContainsAny(u.Host, ".:") || !repositoryPath.MatchString(u.Path) {
		errs = append(errs, field.Invalid(path.Child("repository"), r.Repository,
			"must be a host and a lower-case path with no tag, such as registry.example.com/fleet, with http:// in front for no TLS"))
	}
	return errs
}

func isHost(host string) bool {
	return net.ParseIP(host) != nil || len(validation.IsDNS1123Subdomain(strings.ToLower(host))) == 0
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return text == "" || err == nil && port > 0
}

func validateSecretName(path *field.Path, name string) field.ErrorList {
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return field.ErrorList{field.Invalid(path, name, "must be the name of a Secret in the manager's namespace")}
	}
	return nil
}
