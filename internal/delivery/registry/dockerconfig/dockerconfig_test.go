package dockerconfig_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/delivery/registry/dockerconfig"
)

// parse reads a file in which each server's password is its own name.
func parse(t *testing.T, servers string) dockerconfig.Config {
	t.Helper()
	entries := []string{`"helper.example.com": {}`, `"r.example.com/helper": {}`}
	for server := range strings.FieldsSeq(servers) {
		entries = append(entries, fmt.Sprintf(`%q: {"username": "hub", "password": %[1]q}`, server))
	}
	config, err := dockerconfig.Parse([]byte(`{"auths": {` + strings.Join(entries, ",") + `}}`))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestLoginIsOfTheNarrowestScope(t *testing.T) {
	for _, c := range []struct{ repository, servers, want string }{
		{"r.example.com/fleet", "r.example.com other.example.com", "r.example.com"},
		{"r.example.com", "https://r.example.com/v1/", "https://r.example.com/v1/"},
		{"r.example.com/fleet/", "http://r.example.com/v2", "http://r.example.com/v2"},
		{"r.example.com/a/fleet", "r.example.com r.example.com/a r.example.com/b", "r.example.com/a"},
		{"r.example.com/a/fleet", "r.example.com/a https://r.example.com/v2/a/fleet/", "https://r.example.com/v2/a/fleet/"},
		{"r.example.com/v2/fleet", "r.example.com r.example.com/fleet", "r.example.com"},
		{"r.example.com/helper", "r.example.com", "r.example.com"},
		{"r.example.com/fleet", "r.example.com https://r.example.com", "r.example.com"},
		{"docker.io/fleet", "https://index.docker.io/v1/", "https://index.docker.io/v1/"},
		{"index.docker.io/fleet", "docker.io", "docker.io"},
		{"r.example.com/fleet", "r.example.com/flee r.example.com/fleet/releases r.example.com:5000 r.example.co", ""},
		{"helper.example.com/fleet", "", ""},
	} {
		if login, found := parse(t, c.servers).Login(c.repository); login.Password != c.want || found != (c.want != "") {
			t.Errorf("%s among %s: got %q, %t, want %q", c.repository, c.servers, login.Password, found, c.want)
		}
	}
}

func TestOnlyKeepsWhatAReaderUses(t *testing.T) {
	for _, c := range []struct{ repository, servers, want string }{
		{"r.example.com/fleet", "https://r.example.com/v1/ other.example.com r.example.com/payroll", "r.example.com"},
		{"r.example.com/fleet", "r.example.com r.example.com/fleet r.example.com/fleet2", "r.example.com/fleet"},
		{"r.example.com/fleet", "r.example.com r.example.com/fleet/releases", "r.example.com r.example.com/fleet/releases"},
		{"docker.io/fleet", "docker.io", "index.docker.io"},
		{"helper.example.com", "r.example.com", ""},
	} {
		kept := parse(t, c.servers).Only(c.repository)
		if got := strings.Join(slices.Sorted(maps.Keys(kept.Logins)), " "); got != c.want {
			t.Errorf("%s among %s: got %q, want %q", c.repository, c.servers, got, c.want)
		}
	}
}
