package feedback

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

// EventsPattern is the route of a Receiver.
const EventsPattern = "POST /events/{namespace}/{cluster}"

const (
	// maxEvent bounds a body. Flux cuts its messages well below it.
	maxEvent = 64 << 10
	// recentTokens is how many of the newest generations a signature is tried against, beside the oldest.
	recentTokens = 4
)

// Receiver takes in the events that clusters post.
type Receiver struct {
	ledger *Ledger
	token  func(types.NamespacedName, int64) (string, error)
	// Events counts them by result.
	Events *prometheus.CounterVec
}

// NewReceiver returns a Receiver that checks signatures with the tokens that token derives.
func NewReceiver(ledger *Ledger, token func(cluster types.NamespacedName, generation int64) (string, error)) *Receiver {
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
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxEvent))
	if err != nil {
		return "malformed", http.StatusRequestEntityTooLarge
	}
	cluster := types.NamespacedName{Namespace: request.PathValue("namespace"), Name: request.PathValue("cluster")}
	signature, _ := hex.DecodeString(strings.TrimPrefix(request.Header.Get("X-Signature"), "sha256="))
	oldest, newest, known := r.ledger.Tokens(cluster)
	if !known {
		oldest, newest = 1, recentTokens
	}
	generation, err := r.signer(cluster, oldest, newest, body, signature)
	var event Event
	switch {
	case err != nil || generation > 0 && !known:
		// The hub is still starting, or has no such Cluster. Only the token's holder learns that.
		return "early", http.StatusServiceUnavailable
	case generation == 0:
		return "refused", http.StatusUnauthorized
	case json.Unmarshal(body, &event) != nil:
		return "malformed", http.StatusBadRequest
	case r.ledger.Report(cluster, generation, &event):
		return "counted", http.StatusAccepted
	}
	return "ignored", http.StatusAccepted
}

// signer returns the generation of the token that signed the body, or 0. A refusal
// takes the same work for every cluster, so that it does not tell which exist.
func (r *Receiver) signer(cluster types.NamespacedName, oldest, newest int64, body, signature []byte) (int64, error) {
	for back := range int64(recentTokens + 1) {
		generation := max(newest-back, oldest)
		if back == recentTokens {
			generation = oldest
		}
		token, err := r.token(cluster, generation)
		if err != nil {
			return 0, err
		}
		mac := hmac.New(sha256.New, []byte(token))
		mac.Write(body)
		if hmac.Equal(mac.Sum(nil), signature) {
			return generation, nil
		}
	}
	return 0, nil
}
