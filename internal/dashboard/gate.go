package dashboard

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// gate keeps out all but the user's own browser. Other users of the machine can reach a loopback port, and so can the pages of any site
// that the user visits, while the dashboard acts with the user's rights on the hub.
//
// A browser trades a one-time token for the key that /api asks for, and keeps that in its storage for this origin. A cookie would
// not do, because a browser sends it to every port of a host. The page's own files are no secret.
type gate struct {
	// hosts are the values of the Host header that name the listener. Any other comes from a DNS name that was pointed at loopback.
	hosts    []string
	key      string
	announce func(address string)

	mu    sync.Mutex
	token string
}

func newGate(address string, announce func(string)) *gate {
	_, port, _ := net.SplitHostPort(address)
	g := &gate{hosts: []string{address, "localhost:" + port}, key: rand.Text(), announce: announce}
	g.renewToken()
	return g
}

func (g *gate) renewToken() {
	g.token = rand.Text()
	g.announce("http://" + g.hosts[0] + "/?token=" + g.token)
}

// redeem reports whether a token is the current one, which it then replaces. An address in a shell's history is thus of no use.
func (g *gate) redeem(token string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	valid := equal(token, g.token)
	if valid {
		g.renewToken()
	}
	return valid
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (g *gate) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		origin, query := r.Header.Get("Origin"), r.URL.Query()
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case !slices.Contains(g.hosts, r.Host):
			http.Error(w, "The dashboard answers only as http://"+g.hosts[0]+". Forward that same port if it runs on another machine.", http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || !reads):
			http.Error(w, "The dashboard takes this request only from its own page.", http.StatusForbidden)
		case r.Method == http.MethodGet && r.URL.Path == "/" && query.Has("token"):
			g.admit(w, query.Get("token"))
		case strings.HasPrefix(r.URL.Path, "/api/") && !g.hasKey(r):
			http.Error(w, "Open the last address that `tenderctl dashboard` has printed. Each one works once.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// hasKey also looks at the address, because the script that follows the changes cannot set a header.
func (g *gate) hasKey(r *http.Request) bool {
	return equal(r.Header.Get("Authorization"), "Bearer "+g.key) || equal(r.URL.Query().Get("key"), g.key)
}

// admit serves the page, with the key in it if the token is good. A browser that has the key already gets in with either.
func (g *gate) admit(w http.ResponseWriter, token string) {
	page, _ := web.ReadFile("web/index.html") // The file is embedded.
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if g.redeem(token) {
		page = bytes.Replace(page, []byte(`data-key=""`), []byte(`data-key="`+g.key+`"`), 1)
	} else {
		w.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = w.Write(page) // It fails only if the browser has gone.
}
