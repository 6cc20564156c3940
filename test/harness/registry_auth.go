package harness

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/crypto/bcrypt"

	"github.com/tenderfleet/tender/internal/pki"
)

// RegistryAuth is how a registry authenticates its clients.
type RegistryAuth string

const (
	// Passwords are sent with each request.
	Passwords RegistryAuth = "passwords"
	// Tokens are issued in exchange for a password, each for one repository, as at hosted registries.
	Tokens RegistryAuth = "tokens"
)

const (
	pusher, puller = "hub", "store"
	password       = "example"
	tokenService   = "registry"
)

func dockerConfig(host, user string) []byte {
	return fmt.Appendf(nil, `{"auths": {%q: {"username": %q, "password": %q}}}`, host, user, password)
}

func htpasswd(t T) []byte {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	Must(t, err)
	return fmt.Appendf(nil, "%s:%s\n%s:%[2]s\n", pusher, hash, puller)
}

// tokenServer simulates a hosted registry's token service. Distribution has none, and only verifies tokens.
type tokenServer struct{ signer *pki.KeyPair }

type tokenClaims struct {
	jwt.RegisteredClaims
	// Audience replaces the embedded list of that name, which Distribution 2 cannot read.
	Audience string  `json:"aud"`
	Access   []grant `json:"access"`
}

type grant struct {
	Type    string   `json:"type"`
	Name    string   `json:"name"`
	Actions []string `json:"actions"`
}

func (s tokenServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	user, given, _ := request.BasicAuth()
	if given != password {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	claims := tokenClaims{Audience: tokenService, RegisteredClaims: jwt.RegisteredClaims{
		Issuer: tokenService, Subject: user, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}}
	for _, scope := range request.URL.Query()["scope"] {
		kind, rest, _ := strings.Cut(scope, ":")
		name, wanted, _ := strings.Cut(rest, ":")
		actions := slices.DeleteFunc(strings.Split(wanted, ","), func(action string) bool { return action != "pull" && user != pusher })
		claims.Access = append(claims.Access, grant{kind, name, actions})
	}
	token := jwt.NewWithClaims(jwt.SigningMethodES256, claims)
	token.Header["x5c"] = []string{base64.StdEncoding.EncodeToString(s.signer.Cert.Raw)}
	signed, err := token.SignedString(s.signer.Key)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = fmt.Fprintf(w, `{"token": %q}`, signed)
}
