package v1beta1

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ListenerOff is the bindAddress of a health or metrics listener that is switched off.
const ListenerOff = "0"

// Listener is an address that the manager serves on.
//
// +kubebuilder:object:generate=false
type Listener struct {
	// Name is its section of the configuration, and its port's name in the Deployment.
	Name, Address string
}

// Listeners returns the listeners that are enabled.
func (c *ControllerManagerConfiguration) Listeners() []Listener {
	var on []Listener
	add := func(name, address string, served bool) {
		if served {
			on = append(on, Listener{name, address})
		}
	}
	add("health", c.Health.BindAddress, c.Health.BindAddress != ListenerOff)
	add("metrics", c.Metrics.BindAddress, c.Metrics.BindAddress != ListenerOff)
	add("webhook", c.Webhook.BindAddress, c.Webhook.Enabled)
	add("delivery", c.Delivery.BindAddress, true)
	return on
}

// validateListeners checks each listener's address, and that no two use the same port.
func (c *ControllerManagerConfiguration) validateListeners(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	var taken []socket
	for _, listener := range c.Listeners() {
		s, err := parseSocket(path.Child(listener.Name, "bindAddress"), listener.Address)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		for _, other := range taken {
			if s.overlaps(other) {
				// The file may set either of the two, so both get an error.
				errs = append(errs, s.clash(other), other.clash(s))
			}
		}
		taken = append(taken, s)
	}
	return errs
}

// socket is where a listener binds. An empty host is every address.
type socket struct {
	path          *field.Path
	address, host string
	port          uint64
}

func parseSocket(path *field.Path, address string) (socket, *field.Error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return socket{}, field.Invalid(path, address, `must be host:port or :port, such as ":8080"`)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return socket{}, field.Invalid(path, address, "the port must be a number up to 65535")
	}
	host = strings.ToLower(host)
	switch ip, err := netip.ParseAddr(host); {
	case host == "" || ip.IsUnspecified():
		host = ""
	case host == "localhost":
		host = "127.0.0.1"
	case err == nil:
		host = ip.Unmap().String()
	case len(validation.IsDNS1123Subdomain(host)) > 0 || strings.Trim(host, "0123456789.") == "":
		return socket{}, field.Invalid(path, address, "the host must be an IP address or a name, or left out for every address")
	}
	return socket{path: path, address: address, host: host, port: port}, nil
}

func (s socket) overlaps(other socket) bool {
	return s.port != 0 && s.port == other.port && (s.host == other.host || s.host == "" || other.host == "")
}

func (s socket) clash(other socket) *field.Error {
	return field.Invalid(s.path, s.address, fmt.Sprintf("%s has port %d too: give each listener its own", other.path, s.port))
}
