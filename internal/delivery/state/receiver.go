package state

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

// EventsPattern is the route of a Receiver.
const EventsPattern = "POST /events/{namespace}/{cluster}"

const (
	// maxEvent bounds a body. notification-controller takes events of up to 3 MiB, and adds a little to them.
	maxEvent = 4 << 20
	// recentTokens is how many of the newest generations a signature is tried against, beside the oldest.
	recentTokens = 4
)

// Receiver takes in the events that clusters post.
type Receiver struct {
	ledger *Store
	token  func(types.NamespacedName, int64) (string, error)
	// Events counts them by result.
	Events *prometheus.CounterVec
}

// NewReceiver returns a Receiver that checks signatures with the tokens that token derives.
func NewReceiver(ledger *Store, token func(cluster types.NamespacedName, generation int64) (string, error)) *Receiver {
	return &Receiver{ledger: ledger, token: token, Events: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tender_delivery_events_total",
		Help: "Events posted by clusters, by result: counted, ignored, refused, malformed or early.",
	}, []string{"result"})}
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// Flux opens a connection for each event, and would leave it idle.
	w.Header().Set("Connection", "close")
	result, status := r.receive(w, request)
	r.Events.WithLabelValues(result).Inc()
	w.WriteHeader(status)
}

func (r *Receiver) receive(w http.ResponseWriter, request *http.Request) (result string, status int) {
	cluster := types.NamespacedName{Namespace: request.PathValue("namespace"), Name: request.PathValue("cluster")}
	oldest, newest, known := r.ledger.Tokens(cluster)
	if !known {
		oldest, newest = 1, recentTokens
	}
	check, err := r.newSignatureCheck(cluster, oldest, newest)
	if err != nil {
		return "early", http.StatusServiceUnavailable
	}
	var body eventBody
	if _, err := io.CopyBuffer(io.MultiWriter(&body, check), http.MaxBytesReader(w, request.Body, maxEvent), make([]byte, 4<<10)); err != nil {
		return "malformed", http.StatusRequestEntityTooLarge
	}
	signature, _ := hex.DecodeString(strings.TrimPrefix(request.Header.Get("X-Signature"), "sha256="))
	generation := check.signer(signature)
	var event Event
	switch {
	case generation == 0:
		if len(signature) > 0 {
			r.ledger.Refused(cluster)
		}
		return "refused", http.StatusUnauthorized
	case !known:
		// The hub is still starting, or has no such Cluster. Only the token's holder learns that.
		return "early", http.StatusServiceUnavailable
	case !r.accepts(cluster, generation):
		// The token was revoked while the body was under way.
		return "refused", http.StatusUnauthorized
	case json.Unmarshal(body.json(), &event) != nil:
		return "malformed", http.StatusBadRequest
	case r.ledger.Report(cluster, generation, &event):
		return "counted", http.StatusAccepted
	}
	return "ignored", http.StatusAccepted
}

func (r *Receiver) accepts(cluster types.NamespacedName, generation int64) bool {
	oldest, _, _ := r.ledger.Tokens(cluster)
	return generation >= oldest
}

// signatureCheck computes the HMAC of a body under each token that may have signed it. There
// are as many for every cluster, so that the time of a refusal does not tell which clusters exist.
type signatureCheck [recentTokens + 1]struct {
	generation int64
	mac        hash.Hash
}

func (r *Receiver) newSignatureCheck(cluster types.NamespacedName, oldest, newest int64) (*signatureCheck, error) {
	var check signatureCheck
	for i := range check {
		generation := max(newest-int64(i), oldest)
		if i == recentTokens {
			generation = oldest
		}
		token, err := r.token(cluster, generation)
		if err != nil {
			return nil, err
		}
		check[i].generation, check[i].mac = generation, hmac.New(sha256.New, []byte(token))
	}
	return &check, nil
}

func (c *signatureCheck) Write(chunk []byte) (int, error) {
	for _, candidate := range c {
		candidate.mac.Write(chunk)
	}
	return len(chunk), nil
}

// signer returns the generation of the token that made the signature, or 0.
func (c *signatureCheck) signer(signature []byte) int64 {
	for _, candidate := range c {
		if hmac.Equal(candidate.mac.Sum(nil), signature) {
			return candidate.generation
		}
	}
	return 0
}
