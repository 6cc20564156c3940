package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// stalledPulls has shops stop reading in the middle of a release that is packed for each of them, because it has one
// of their values beside 2 MiB of Secrets. One more shop pulls it before and meanwhile.
func (b *bench) stalledPulls() {
	const stalled = 250
	m := b.newHub()
	m.Env = []string{"GOMEMLIMIT=512MiB"}
	options := []build.Option{build.Substituting}
	for i := range 4 {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("shared-", i), Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
			Data:       map[string][]byte{"key": make([]byte, 512<<10)},
		}
		_, _ = rand.Read(secret.Data["key"])
		m.Hub.MustCreate(b, secret)
		options = append(options, build.Copying(secret.Name, ""))
	}
	m.Hub.MustCreate(b, build.SyncedObject(namespace, "pos", build.ConfigMaps("${cluster.name}", "shop"), options...))
	harness.Parallel(b, stalled+1, writers, func(i int) error {
		return m.Hub.Create(context.Background(), build.Cluster(namespace, clusterName(i)))
	})
	m.Start(b)
	b.idle(m)
	shops := make([]*simulated.Cluster, stalled+1)
	harness.Parallel(b, len(shops), 8, func(i int) error {
		shops[i] = m.Hub.JoinSimulated(b, namespace, clusterName(i))
		return shops[i].TakeIndex()
	})
	healthyPull := func() float64 {
		start := time.Now()
		_, err := shops[stalled].Pull(shops[stalled].Releases["pos"].Digest)
		harness.Must(b, err)
		return time.Since(start).Seconds()
	}

	alone := healthyPull()
	b.say("%.0f MiB before the pulls", b.resetPeakMiB(m.Process))
	harness.Parallel(b, stalled, stalled, func(i int) error { return b.stall(m, shops[i]) })
	b.idle(m)
	work := fmt.Sprintf("%d shops stall in a pull with 2 MiB of Secrets: ", stalled)
	b.compare(work+"another's pull, beside one before", "s", healthyPull(), alone)
	b.atMost(work+"peak memory", "MiB", b.peakMiB(m.Process), 512)
}

// stall starts to pull a shop's layer, and reads no further than the header.
func (b *bench) stall(m *harness.Manager, shop *simulated.Cluster) error {
	response, err := shop.Request(http.MethodGet, "/v2/"+shop.Username+"/manifests/"+shop.Releases["pos"].Digest)
	if err != nil {
		return err
	}
	var manifest struct{ Layers [1]struct{ Digest string } }
	if err := json.Unmarshal(response.Body, &manifest); err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodGet, shop.URL+"/v2/"+shop.Username+"/blobs/"+manifest.Layers[0].Digest, nil)
	if err != nil {
		return err
	}
	request.SetBasicAuth(shop.Username, shop.Password)

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(shop.CA)
	conn, err := tls.DialWithDialer(&net.Dialer{Control: asOnARealLink}, "tcp", m.Config.Delivery.BindAddress, &tls.Config{RootCAs: roots})
	if err != nil {
		return err
	}
	b.Cleanup(func() { _ = conn.Close() })
	if err := request.Write(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // Closing the body would read it.
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("the pull got %s", answer.Status)
	}
	return err
}

// asOnARealLink makes a socket's segments and window small. On loopback, the kernel would buffer the whole layer.
func asOnARealLink(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1400)
		_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 32<<10)
	})
}
