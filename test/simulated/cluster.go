package simulated

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// Cluster simulates a cluster whose Flux has joined a hub. It is not safe for concurrent use.
type Cluster struct {
	Flux
	join.Credentials
	// Dial, if set, is the address to connect to in place of the URL's.
	Dial string
	// Failure, if set, is reported for each release in place of applying it. FailureOf does that for single releases.
	Failure   string
	FailureOf map[string]string

	roots *x509.CertPool
}

// Join returns an empty cluster with those credentials.
func Join(credentials join.Credentials) *Cluster {
	c := &Cluster{Credentials: credentials, roots: x509.NewCertPool()}
	c.roots.AppendCertsFromPEM(credentials.CA)
	return c
}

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

// session is one connection, as Flux opens for each reconcile and each event.
type session struct {
	*Cluster
	transport *http.Transport
}

func (c *Cluster) connect() session {
	return session{c, &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: c.roots},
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

func (s session) close() { s.transport.CloseIdleConnections() }

func (s session) do(method, url string, body []byte, prepare func(*http.Request)) (Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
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
		request.Header.Set("Accept", artifact.ManifestMediaType)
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

func (s session) head() (string, error) {
	if err := s.ping(); err != nil {
		return "", err
	}
	response, err := s.authorized(http.MethodHead, "/v2/"+s.Username+"/manifests/"+flux.IndexTag)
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

func (s session) pull(digest string) ([]byte, error) {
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

// Request makes one request with the cluster's credentials.
func (c *Cluster) Request(method, path string) (Response, error) {
	s := c.connect()
	defer s.close()
	return s.authorized(method, path)
}

// Head polls, and returns the index's digest without fetching the index.
func (c *Cluster) Head() (string, error) {
	s := c.connect()
	defer s.close()
	return s.head()
}

// Pull returns the layer of an artifact, over a connection of its own.
func (c *Cluster) Pull(digest string) ([]byte, error) {
	s := c.connect()
	defer s.close()
	if err := s.ping(); err != nil {
		return nil, err
	}
	return s.pull(digest)
}

// Poll fetches the index if it has changed, applies the releases that are due, and reports.
func (c *Cluster) Poll() error {
	s := c.connect()
	defer s.close()
	digest, err := s.head()
	if err != nil {
		return err
	}
	var lost error // Events are best effort: Flux goes on without.
	if digest != c.Index {
		layer, err := s.pull(digest)
		if err == nil {
			err = c.ApplyIndex(digest, layer)
		}
		if err != nil {
			return err
		}
		if c.Token != "" {
			c.Password, c.Token = c.Token, ""
		}
		lost = errors.Join(c.report(Progressed("", digest)), c.report(Succeeded("", digest)))
	}
	for _, name := range c.Due() {
		pinned := c.Releases[name].Digest
		if failure := cmp.Or(c.Failure, c.FailureOf[name]); failure != "" {
			lost = errors.Join(lost, c.report(Failed(name, pinned, failure)))
		} else if err := c.ApplyRelease(name, c.Pull); err != nil {
			return err
		} else {
			lost = errors.Join(lost, c.report(Progressed(name, pinned)), c.report(Succeeded(name, pinned)))
		}
	}
	return lost
}

// TakeIndex fetches the index and applies it. It pulls no release, and reports nothing.
func (c *Cluster) TakeIndex() error {
	s := c.connect()
	defer s.close()
	digest, err := s.head()
	if err != nil {
		return err
	}
	layer, err := s.pull(digest)
	if err != nil {
		return err
	}
	return c.ApplyIndex(digest, layer)
}

// Adopt takes the index and reports every release as applied without pulling it. It sets a large fleet up quickly.
func (c *Cluster) Adopt() error {
	if err := c.TakeIndex(); err != nil {
		return err
	}
	for _, release := range c.Releases {
		release.Applied = release.Digest
	}
	return c.Repeat()
}

// Repeat reports on the index and every applied release again, as Flux does at each interval.
func (c *Cluster) Repeat() error {
	err := c.report(Succeeded("", c.Index))
	for _, name := range c.Active() {
		if release := c.Releases[name]; release.Applied == release.Digest {
			err = errors.Join(err, c.report(Succeeded(name, release.Applied)))
		}
	}
	return err
}

func (c *Cluster) report(event *state.Event) error {
	response, err := c.Post(c.EventsURL(), event)
	return response.expect(http.StatusAccepted, err)
}

// Post sends an event, signed with the cluster's token.
func (c *Cluster) Post(url string, event *state.Event) (Response, error) {
	body, err := json.Marshal(event)
	if err != nil {
		return Response{}, err
	}
	s := c.connect()
	defer s.close()
	return s.do(http.MethodPost, url, body, func(request *http.Request) { request.Header.Set("X-Signature", Sign(c.Password, body)) })
}

// Sign returns the X-Signature of a generic-hmac Provider.
func Sign(token string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
