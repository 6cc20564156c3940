// Package dockerconfig finds a repository's login in a Docker config.json.
package dockerconfig

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// Config is the part of a config.json that holds logins.
type Config struct {
	// Logins are by scope: a host, or a host and a path.
	Logins map[string]authn.AuthConfig `json:"auths"`
}

// Parse reads a config.json. It normalizes each scope as Flux does, and leaves out the empty entries of a credential helper.
func Parse(data []byte) (Config, error) {
	var written Config
	if err := json.Unmarshal(data, &written); err != nil {
		return Config{}, err
	}
	config := Config{Logins: map[string]authn.AuthConfig{}}
	// Sorted, so that of two spellings of a scope the same one always wins.
	for _, server := range slices.Sorted(maps.Keys(written.Logins)) {
		if login := written.Logins[server]; login.Password != "" || login.IdentityToken != "" || login.RegistryToken != "" {
			config.Logins[scopeOf(server)] = login
		}
	}
	return config, nil
}

// Login returns the login of the narrowest scope that covers a repository.
func (c Config) Login(repository string) (authn.AuthConfig, bool) {
	login, found := c.Logins[c.narrowest(canonical(repository))]
	return login, found
}

// Only keeps the logins that a reader of a repository, and of those below it, would use.
func (c Config) Only(repository string) Config {
	repository = canonical(repository)
	narrowest, kept := c.narrowest(repository), maps.Clone(c.Logins)
	maps.DeleteFunc(kept, func(scope string, _ authn.AuthConfig) bool { return scope != narrowest && !covers(repository, scope) })
	return Config{Logins: kept}
}

// narrowest returns the longest scope that covers the repository, or "" if none does.
func (c Config) narrowest(repository string) (narrowest string) {
	for scope := range c.Logins {
		if covers(scope, repository) && len(scope) > len(narrowest) {
			narrowest = scope
		}
	}
	return narrowest
}

func covers(scope, repository string) bool { return strings.HasPrefix(repository+"/", scope+"/") }

// scopeOf drops a server's scheme and its API version.
func scopeOf(server string) string {
	host, path, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/")
	if version, rest, _ := strings.Cut(path, "/"); version == "v1" || version == "v2" {
		path = rest
	}
	return canonical(host + "/" + path)
}

// canonical drops a trailing slash, and gives Docker Hub the longer of its two names.
func canonical(repository string) string {
	host, path, _ := strings.Cut(repository, "/")
	if registry, err := name.NewRegistry(host); err == nil {
		host = registry.RegistryStr()
	}
	return strings.TrimSuffix(host+"/"+path, "/")
}
