package harness

import (
	"errors"
	"regexp"
)

// Dashboard is a running `tenderctl dashboard`.
type Dashboard struct {
	*Process
	used int
}

// StartDashboard starts a dashboard with the rights of a kubeconfig.
func (s *APIServer) StartDashboard(t T, kubeconfig, namespace string, flags ...string) *Dashboard {
	t.Helper()
	env := append(s.env(t), "KUBECONFIG="+kubeconfig)
	args := append([]string{"dashboard", "--open=false", "--namespace", namespace}, flags...)
	return &Dashboard{Process: Start(t, env, Binary(t, "tenderctl"), args...)}
}

var dashboardAddress = regexp.MustCompile(`(http://\S+token=\w+)\n`)

// NextAddress returns an address with a token that is not used yet. The one that it returned before must have been used.
func (d *Dashboard) NextAddress(t T) (address string) {
	t.Helper()
	Eventually(t, func() error {
		printed := dashboardAddress.FindAllStringSubmatch(d.Log(), -1)
		if len(printed) <= d.used {
			return errors.New("the dashboard has printed no new address:\n" + d.Log())
		}
		address = printed[d.used][1]
		return nil
	})
	d.used++
	return address
}
