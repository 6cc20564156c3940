package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// polls compares the endpoint with a registry that serves the same index, under a
// certificate of the same kind. The registry checks no password and logs nothing.
func (b *bench) polls() {
	member := b.newFleet(1, b.releases).members[0]
	harness.Must(b, member.Poll())
	ca, certificate := harness.LoopbackCertificate(b)
	address := harness.StartDistribution(b, harness.DistributionOptions{Certificate: certificate})
	peer := simulated.Join(join.Credentials{Username: member.Username, Password: "unchecked", URL: "https://" + address, CA: ca.CertPEM})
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

// pollRate counts polls as Flux makes them: a new connection, a ping and a HEAD.
func (b *bench) pollRate(cluster *simulated.Cluster, digest string) float64 {
	var polls atomic.Int64
	start := time.Now()
	harness.Parallel(b, writers, writers, func(int) error {
		for time.Since(start) < b.polling {
			if got, err := cluster.Head(); err != nil {
				return err
			} else if got != digest {
				return fmt.Errorf("%s answered with the digest %q", cluster.URL, got)
			}
			polls.Add(1)
		}
		return nil
	})
	return float64(polls.Load()) / time.Since(start).Seconds()
}
