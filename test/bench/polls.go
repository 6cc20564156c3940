package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// polls compares the endpoint with a registry that serves the same index, under a
// certificate of the same kind. The registry checks no password and logs nothing.
func (b *bench) polls() {
	member := b.newFleet(1).members[0]
	peer := b.startRegistry(member.Username)
	options := func(cluster *simulated.Cluster) (name.Reference, []remote.Option) {
		reference, err := name.ParseReference(cluster.IndexRepository())
		harness.Must(b, err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(cluster.CA)
		return reference, []remote.Option{
			remote.WithAuth(&authn.Basic{Username: cluster.Username, Password: cluster.Password}),
			remote.WithTransport(&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}),
		}
	}
	from, pull := options(member)
	index, err := remote.Image(from, pull...)
	harness.Must(b, err)
	to, push := options(peer)
	harness.Must(b, remote.Write(to, index, push...))

	tender, registry := b.pollRate(member, member.Index), b.pollRate(peer, member.Index)
	b.add(row{"Polls, beside docker-registry", "1/s", tender, registry, tender / registry, "ratio >= 1", tender < registry})
}

func (b *bench) startRegistry(repository string) *simulated.Cluster {
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		b.Fatalf("docker-registry is not on PATH: install Debian's package of that name")
	}
	ca, err := pki.NewCA("registry", time.Now(), time.Hour)
	harness.Must(b, err)
	pair, err := ca.IssueServer([]string{"127.0.0.1"}, time.Now(), time.Hour)
	harness.Must(b, err)
	dir, address := b.TempDir(), harness.Address(b)
	harness.Start(b, nil, program, "serve", harness.WriteFile(b, dir, "config.yaml", fmt.Appendf(nil, `
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, cache: {blobdescriptor: inmemory}}
http: {addr: %q, tls: {certificate: %q, key: %q}}
`, b.TempDir(), address, harness.WriteFile(b, dir, "tls.crt", pair.CertPEM), harness.WriteFile(b, dir, "tls.key", pair.KeyPEM))))
	peer := simulated.Join(bundle.Credentials{Username: repository, Password: "unchecked", URL: "https://" + address, CA: ca.CertPEM})
	harness.Eventually(b, func() error {
		_, err := peer.Request(http.MethodGet, "/v2/")
		return err
	})
	return peer
}

// pollRate counts polls as Flux makes them: a new connection, a ping and a HEAD.
func (b *bench) pollRate(cluster *simulated.Cluster, digest string) float64 {
	var polls atomic.Int64
	start := time.Now()
	harness.Parallel(b, writers, writers, func(int) error {
		for time.Since(start) < b.polling {
			if got, err := cluster.Head(); got != digest {
				return fmt.Errorf("%s answered with the digest %q: %w", cluster.URL, got, err)
			}
			polls.Add(1)
		}
		return nil
	})
	return float64(polls.Load()) / time.Since(start).Seconds()
}
