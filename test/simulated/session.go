package simulated

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/serve"
)

// Response is what the hub answered.
type Response struct {
	Status int
	Digest string
	Body   []byte
}

func (r Response) expect(status int, err error) error {
	if err == nil && r.Status != status {
		err = fmt.Errorf("the hub answered %d: %s", r.Status, r.Body)
	}
	return err
}

// session is one connection, as Flux opens for each reconcile and each event. Like Flux, it never uses it again, and
// leaves it open for 90 seconds unless the hub closes it.
type session struct {
	*Cluster
	transport *http.Transport
	// ctx, if set, limits a request in place of the usual timeout.
	ctx context.Context
}

func (c *Cluster) connect() session {
	return session{Cluster: c, transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: c.roots},
		IdleConnTimeout: 90 * time.Second,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if c.Dial != "" {
				address = c.Dial
			}
			conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, address)
			if tcp, ok := conn.(*net.TCPConn); ok {
				// Thousands of simulated clusters share the local ports, so a closed connection must free its port at once.
				err = tcp.SetLinger(0)
			}
			return conn, err
		},
	}}
}

// do makes a request. The hub cuts off a caller that stalls, so in a test it is made again if it failed after that long.
func (s session) do(method, url string, body []byte, prepare func(*http.Request)) (Response, error) {
	began := time.Now()
	response, err := s.doOnce(method, url, body, prepare)
	if err != nil && s.ctx == nil && testing.Testing() && time.Since(began) >= serve.DefaultLimits().Header {
		return s.doOnce(method, url, body, prepare)
	}
	return response, err
}

func (s session) doOnce(method, url string, body []byte, prepare func(*http.Request)) (Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(cmp.Or(s.ctx, ctx), method, url, bytes.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	prepare(request)
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header.Get("Docker-Content-Digest"), body}, err
}

func (s session) authorized(method, path string) (Response, error) {
	return s.do(method, s.URL+path, nil, func(request *http.Request) {
		request.SetBasicAuth(s.Username, s.Password)
		request.Header.Set("Accept", flux.ManifestMediaType)
	})
}

// ping is how every OCI client learns that it needs credentials.
func (s session) ping() error {
	response, err := s.do(http.MethodGet, s.URL+"/v2/", nil, func(*http.Request) {})
	if response.Status == http.StatusOK {
		return err
	}
	return response.expect(http.StatusUnauthorized, err)
}

// head asks for the index's digest. If that is refused, it asks for the manifest, as only that answer has the cause.
func (s session) head() (string, error) {
	if err := s.ping(); err != nil {
		return "", err
	}
	path := "/v2/" + s.Username + "/manifests/" + flux.IndexTag
	response, err := s.authorized(http.MethodHead, path)
	if err == nil && response.Status != http.StatusOK {
		if err := s.ping(); err != nil {
			return "", err
		}
		response, err = s.authorized(http.MethodGet, path)
	}
	return response.Digest, response.expect(http.StatusOK, err)
}

// content gets a manifest or a blob, and checks it against its digest.
func (s session) content(kind, digest string) ([]byte, error) {
	response, err := s.authorized(http.MethodGet, "/v2/"+s.Username+"/"+kind+"/"+digest)
	if err := response.expect(http.StatusOK, err); err != nil {
		return nil, err
	}
	if got := fmt.Sprintf("sha256:%x", sha256.Sum256(response.Body)); got != digest {
		return nil, fmt.Errorf("asked for %s and got %s", digest, got)
	}
	return response.Body, nil
}

// pull returns an artifact's layer. It starts with a ping, even after a poll on the same connection.
func (s session) pull(digest string) ([]byte, error) {
	if err := s.ping(); err != nil {
		return nil, err
	}
	body, err := s.content("manifests", digest)
	if err != nil {
		return nil, err
	}
	var manifest struct{ Layers [1]struct{ Digest string } }
	if err := json.Unmarshal(body, &manifest); err != nil {
		return nil, err
	}
	return s.content("blobs", manifest.Layers[0].Digest)
}
