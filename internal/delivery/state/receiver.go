package state

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/internal/logging"
)

// EventsPattern is the route of a Receiver.
const EventsPattern = "POST /events/{namespace}/{cluster}"

const (
	// maxEventSize bounds a body. notification-controller takes events of up to 3 MiB, and adds a little to them.
	maxEventSize = 4 << 20
	// recentTokens is how many of the newest generations a signature is tried against, beside the oldest.
	recentTokens = 4
)

// Receiver is the HTTP handler for the events that Flux posts from each cluster.
type Receiver struct {
	store *Store
	token func(types.NamespacedName, tokens.ID) (string, error)
	// Events counts the events by result.
	Events *prometheus.CounterVec
	// Log gets a line for each event at verbosity 2. The zero Logger discards them.
	Log logr.Logger

	// closing is held for reading while an event is recorded. closedAt is zero until Close.
	closing  sync.RWMutex
	closedAt time.Time
}

// Close makes the Receiver answer 503, because the process is stopping. Flux then sends the event again.
// Once Close has returned, the Store has every event that was or will be answered with 202.
func (r *Receiver) Close() {
	r.closing.Lock()
	defer r.closing.Unlock()
	r.closedAt = r.store.Now()
}

// retryAfter returns how long Flux is to wait, once the Receiver has been closed for some time. Flux tries five times.
// The waits grow, so that a short handover delays a report little, and four of them outlast the longest one.
func retryAfter(closedFor time.Duration) time.Duration {
	return min(max(2*closedFor, 4*time.Second), 40*time.Second)
}

// NewReceiver returns a Receiver that checks signatures with the tokens that token derives.
func NewReceiver(store *Store, token func(cluster types.NamespacedName, id tokens.ID) (string, error)) *Receiver {
	return &Receiver{store: store, token: token, Events: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tender_delivery_events_total",
		Help: "Events posted by clusters, by result: counted, ignored, refused, malformed or early.",
	}, []string{"result"})}
}

// outcome is what became of one posted event.
type outcome struct {
	// result is the label of the Events counter.
	result string
	status int
	// reason says why the event did not count. It never quotes the request.
	reason string
	// event is set once its signature has been verified and it has been decoded.
	event *Event
	// retryAfter, if set, is when the sender should try again.
	retryAfter time.Duration
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// Flux opens a connection for each event, and would leave it idle.
	w.Header().Set("Connection", "close")
	cluster := types.NamespacedName{Namespace: request.PathValue("namespace"), Name: request.PathValue("cluster")}
	got := r.receive(w, request, cluster)
	r.Events.WithLabelValues(got.result).Inc()
	if logger := r.Log.V(2); logger.Enabled() {
		r.logOutcome(logger.WithValues("from", request.RemoteAddr), cluster, got)
	}
	if got.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(got.retryAfter.Seconds())))
	}
	w.WriteHeader(got.status)
}

// logOutcome logs one event. Anyone can send a request, so the line names the cluster only if the hub has a Cluster
// of that name, and quotes the event only if the cluster signed it.
func (r *Receiver) logOutcome(logger logr.Logger, cluster types.NamespacedName, got outcome) {
	if _, known := r.store.Get(cluster); known {
		logger = logger.WithValues(logging.ClusterKey, cluster.String())
	}
	if got.event == nil {
		logger.Info("Refused an event", "status", got.status, "reason", got.reason)
		return
	}
	event := got.event
	logger = logger.WithValues("object", message.Printable(event.InvolvedObject.Kind+"/"+event.InvolvedObject.Name),
		"fluxReason", message.Printable(event.Reason), "revision", message.Printable(cmp.Or(event.Metadata.Revision, event.Metadata.Digest)))
	switch {
	case got.reason != "":
		logger.Info("Ignored an event", "reason", got.reason)
	case event.Severity == "error":
		logger.Info("Recorded an event", "failure", message.Printable(event.Message))
	default:
		logger.Info("Recorded an event")
	}
}

// receive checks the signature of one request, and passes its event to the Store.
func (r *Receiver) receive(w http.ResponseWriter, request *http.Request, cluster types.NamespacedName) outcome {
	oldest, newest, known := r.store.Tokens(cluster)
	if !known {
		oldest, newest = 1, recentTokens
	}
	incarnation, err := strconv.ParseInt(request.URL.Query().Get(join.IncarnationParameter), 10, 64)
	if err != nil {
		incarnation = r.store.Ledger.Get(cluster).Current.Incarnation
	}
	check, err := r.newSignatureCheck(cluster, incarnation, oldest, newest)
	if err != nil {
		return outcome{result: "early", status: http.StatusServiceUnavailable, reason: "the hub has not loaded its identity"}
	}
	var body eventBody
	if _, err := io.CopyBuffer(io.MultiWriter(&body, check), http.MaxBytesReader(w, request.Body, maxEventSize), make([]byte, 4<<10)); err != nil {
		return outcome{result: "malformed", status: http.StatusRequestEntityTooLarge, reason: "the body is larger than 4 MiB, or was cut off"}
	}
	r.closing.RLock()
	defer r.closing.RUnlock()
	if !r.closedAt.IsZero() {
		wait := retryAfter(r.store.Now().Sub(r.closedAt))
		return outcome{result: "early", status: http.StatusServiceUnavailable, reason: "this replica is stopping", retryAfter: wait}
	}
	signature, _ := hex.DecodeString(strings.TrimPrefix(request.Header.Get("X-Signature"), "sha256="))
	generation := check.signer(signature)
	switch {
	case len(signature) == 0:
		return outcome{result: "refused", status: http.StatusUnauthorized, reason: "it is not signed"}
	case generation == 0:
		r.store.Refused(cluster)
		return outcome{result: "refused", status: http.StatusUnauthorized, reason: "it is signed with a token that is wrong or revoked"}
	case !known, r.store.awaitsFirstPlan(cluster):
		// Only a sender with a valid token learns this.
		return outcome{result: "early", status: http.StatusServiceUnavailable, reason: ErrUnknownCluster.Error()}
	}
	if err := r.store.Accept(cluster, tokens.ID{Incarnation: incarnation, Generation: generation}); err != nil {
		return outcome{result: "refused", status: http.StatusUnauthorized, reason: err.Error()}
	}
	var event Event
	if json.Unmarshal(body.json(), &event) != nil {
		return outcome{result: "malformed", status: http.StatusBadRequest, reason: "the body is not a Flux event in JSON"}
	}
	if counted, why := r.store.Report(cluster, generation, &event); !counted {
		return outcome{result: "ignored", status: http.StatusAccepted, reason: why, event: &event}
	}
	return outcome{result: "counted", status: http.StatusAccepted, event: &event}
}

// signatureCheck computes the HMAC of a body under each token that may have signed it. There
// are as many for every cluster, so that the time of a refusal does not tell which clusters exist.
type signatureCheck [recentTokens + 1]struct {
	generation int64
	mac        hash.Hash
}

func (r *Receiver) newSignatureCheck(cluster types.NamespacedName, incarnation, oldest, newest int64) (*signatureCheck, error) {
	var check signatureCheck
	for i := range check {
		generation := max(newest-int64(i), oldest)
		if i == recentTokens {
			generation = oldest
		}
		token, err := r.token(cluster, tokens.ID{Incarnation: incarnation, Generation: generation})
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
