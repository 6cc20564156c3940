package dashboard

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
)

// gate keeps out all but the user's own browser. Other users of the machine can reach a loopback port, and so can the pages of any site
// that the user visits, while the dashboard acts with the user's rights on the hub.
type gate struct {
	// hosts are the values of the Host header that name the listener. Any other comes from a DNS name that was pointed at loopback.
	hosts    []string
	cookie   http.Cookie
	announce func(address string)

	mu    sync.Mutex
	token string
}

func newGate(address string, announce func(string)) *gate {
	_, port, _ := net.SplitHostPort(address)
	g := &gate{
		hosts: []string{address, "localhost:" + port}, announce: announce,
		// A browser does not keep cookies apart by port, so two dashboards need two names.
		cookie: http.Cookie{Name: "tender-" + port, Value: rand.Text(), Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode},
	}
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

		cookie, _ := r.Cookie(g.cookie.Name)
		known, origin, query := cookie != nil && equal(cookie.Value, g.cookie.Value), r.Header.Get("Origin"), r.URL.Query()
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case !slices.Contains(g.hosts, r.Host):
			http.Error(w, "The dashboard answers only as http://"+g.hosts[0]+". Forward that same port if it runs on another machine.", http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || !reads):
			http.Error(w, "The dashboard takes this request only from its own page.", http.StatusForbidden)
		case r.Method == http.MethodGet && r.URL.Path == "/" && query.Has("token") && (known || g.redeem(query.Get("token"))):
			query.Del("token")
			http.SetCookie(w, &g.cookie)
			http.Redirect(w, r, (&url.URL{Path: "/", RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		case !known:
			http.Error(w, "Open the last address that `tenderctl dashboard` has printed. Each one works once.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
