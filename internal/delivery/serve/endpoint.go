// Package serve serves each cluster's artifacts from the hub's own endpoint, which speaks the pull half of the OCI distribution API.
package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/internal/logging"
)

// Endpoint serves the pull half of the OCI distribution API from a Store, with
// one repository for each cluster, which only that cluster can read.
type Endpoint struct {
	store  *Store
	states *state.Store
	hub    func() (*identity.Hub, error)
	// Requests counts the requests by route and status.
	Requests *prometheus.CounterVec
	// Log gets a line for each pull and each refusal at verbosity 2. The zero Logger discards them.
	Log logr.Logger
	// Held counts the long polls that are open.
	Held prometheus.GaugeFunc
	// Busy says that the server has enough to do without waking more clusters.
	Busy func() bool

	held    atomic.Int64
	holding sync.WaitGroup
	// waking is taken by the hold that is answered next.
	waking chan struct{}
	// stopping is held for reading while a hold begins. running ends once none may.
	stopping sync.RWMutex
	running  context.Context
	stop     context.CancelFunc
}

const longPollRoute = "long-poll"

// NewEndpoint returns an Endpoint that accepts the tokens which hub derives and states allows.
func NewEndpoint(store *Store, states *state.Store, hub func() (*identity.Hub, error)) *Endpoint {
	e := &Endpoint{
		store: store, states: states, hub: hub, Busy: func() bool { return false }, waking: make(chan struct{}, 1),
		Requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tender_delivery_requests_total",
			Help: "Requests to the OCI endpoint, by route and HTTP status.",
		}, []string{"route", "code"}),
	}
	e.running, e.stop = context.WithCancel(context.Background())
	e.Held = prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "tender_delivery_held_long_polls", Help: "Long polls that the hub holds open."},
		func() float64 { return float64(e.held.Load()) })
	return e
}

// Register adds the routes under /v2/.
func (e *Endpoint) Register(mux *http.ServeMux) {
	const repository = "GET /v2/{namespace}/{cluster}"
	mux.Handle("GET /v2/{$}", e.route("ping", func(caller, string) reply { return jsonReply(http.StatusOK, struct{}{}) }))
	mux.Handle(repository+"/manifests/{reference}", e.route("manifest", e.manifest))
	mux.HandleFunc(repository+"/manifests/"+flux.LongPollTag, e.serveLongPoll)
	mux.Handle(repository+"/blobs/{reference}", e.route("blob", e.blob))
	mux.Handle(repository+"/tags/list", e.route("tags", tags))
	mux.Handle("/v2/", e.route("other", func(caller, string) reply {
		return failure(http.StatusMethodNotAllowed, "UNSUPPORTED", "this endpoint only serves a cluster its own manifests and blobs")
	}))
}

// caller is the cluster in whose name a request was made.
type caller struct {
	cluster types.NamespacedName
	token   tokens.ID
	// verified is true if the request had a token that the hub derived for that cluster. Otherwise anyone may have sent it.
	verified bool
}

type reply struct {
	status            int
	mediaType, digest string
	body              []byte
	// layerOf, if set, has its layer sent in place of body.
	layerOf *artifact.Artifact
	// reason says, for the log, why a request failed. It can be more exact than what the caller is told, and never quotes the request.
	reason string
}

func (r reply) size() int {
	if r.layerOf != nil {
		return r.layerOf.LayerSize()
	}
	return len(r.body)
}

func (r reply) setHeader(header http.Header) {
	header.Set("Content-Type", r.mediaType)
	header.Set("Content-Length", strconv.Itoa(r.size()))
	if r.digest != "" {
		header.Set("Docker-Content-Digest", r.digest)
	}
	if r.status == http.StatusUnauthorized {
		header.Set("Www-Authenticate", `Basic realm="tender"`)
	}
}

func (r reply) writeBody(w io.Writer) error {
	if r.layerOf != nil {
		return r.layerOf.WriteLayer(w)
	}
	_, err := w.Write(r.body)
	return err
}

func (e *Endpoint) route(name string, serve func(who caller, reference string) reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		who, answer := e.authorize(request)
		if answer.status == 0 {
			answer = serve(who, request.PathValue("reference"))
		}
		e.send(w, request, name, who, answer)
	})
}

func (e *Endpoint) send(w http.ResponseWriter, request *http.Request, route string, who caller, answer reply) {
	e.count(route, answer)
	if logger := e.Log.V(2); logger.Enabled() {
		e.logRequest(logger.WithValues("route", route, "from", request.RemoteAddr), request, who, answer)
	}
	answer.setHeader(w.Header())
	w.WriteHeader(answer.status)
	if request.Method != http.MethodHead {
		_ = answer.writeBody(w) // A cluster that hangs up asks again.
	}
}

func (e *Endpoint) count(route string, answer reply) {
	e.Requests.WithLabelValues(route, strconv.Itoa(answer.status)).Inc()
}

// logRequest logs one request. Anyone can send one, so the line names a cluster only if the hub has a Cluster of that name or
// the token proves the name, and it quotes the request only in the second case.
func (e *Endpoint) logRequest(logger logr.Logger, request *http.Request, who caller, answer reply) {
	if _, known := e.states.Get(who.cluster); known || who.verified {
		logger = logger.WithValues(logging.ClusterKey, who.cluster.String())
	}
	if who.verified {
		logger = logger.WithValues("method", message.Printable(request.Method), "reference", message.Printable(request.PathValue("reference")),
			"tokenGeneration", who.token.Generation)
	}
	if answer.status == http.StatusOK {
		logger.Info("Served a pull", "digest", answer.digest)
	} else {
		logger.Info("Refused a pull", "status", answer.status, "reason", answer.reason)
	}
}

// authorize identifies the caller. It returns a reply with a status if the request is refused. What that reply tells the
// caller depends only on the caller's own token, so that nobody can learn which clusters exist.
func (e *Endpoint) authorize(request *http.Request) (caller, reply) {
	asked := types.NamespacedName{Namespace: request.PathValue("namespace"), Name: request.PathValue("cluster")}
	username, token, ok := request.BasicAuth()
	if !ok {
		return caller{cluster: asked}, unauthorized("the request has no credentials")
	}
	hub, err := e.hub()
	if err != nil {
		return caller{cluster: asked}, unavailable("the hub has not loaded its identity")
	}
	var who caller
	if who.cluster, who.token, who.verified = hub.Verify(username, token); !who.verified {
		e.states.Refused(who.cluster)
		return who, unauthorized("the token is wrong: it is mistyped, or belongs to another cluster or to another identity of the hub")
	}
	refusal := e.states.Accept(who.cluster, who.token)
	switch unknown := errors.Is(refusal, state.ErrUnknownCluster); {
	case refusal != nil && !unknown:
		return who, unauthorized(refusal.Error())
	case asked.Name != "" && asked != who.cluster:
		return who, failure(http.StatusForbidden, "DENIED", "a cluster can read only its own repository")
	case unknown:
		_, why := e.store.lookup(who.cluster, "")
		answer := unavailable(cmp.Or(why, notBuilt))
		if why == "" || why == notBuilt {
			answer.reason = refusal.Error()
		}
		return who, answer
	}
	return who, reply{}
}

// unauthorized gives every caller the same answer, and keeps the exact reason for the log.
func unauthorized(reason string) reply {
	answer := failure(http.StatusUnauthorized, "UNAUTHORIZED", "the token is missing, wrong or revoked: run `tenderctl cluster join` for this cluster")
	answer.reason = reason
	return answer
}

func (e *Endpoint) manifest(who caller, reference string) reply {
	if reference == flux.IndexTag {
		return e.index(who)
	}
	switch packed, why := e.store.lookup(who.cluster, reference); {
	case why != "":
		return unavailable(why)
	case packed == nil || packed.Digest != reference:
		return failure(http.StatusNotFound, "MANIFEST_UNKNOWN", notOffered)
	default:
		return manifestOf(packed)
	}
}

// index answers a poll.
func (e *Endpoint) index(who caller) reply {
	e.states.AwaitCurrentIndex(who.cluster)
	// The token may have been revoked during that wait.
	if err := e.states.Accept(who.cluster, who.token); err != nil && !errors.Is(err, state.ErrUnknownCluster) {
		return unauthorized(err.Error())
	}
	if !e.states.HasIndexFor(who.cluster, who.token) {
		return unavailable(notBuilt)
	}
	index, link, why := e.store.poll(who.cluster)
	if why != "" {
		return unavailable(why)
	}
	e.states.Polled(who.cluster, who.token.Generation, link.IndexInterval())
	return manifestOf(index)
}

func manifestOf(packed *artifact.Artifact) reply {
	return reply{status: http.StatusOK, mediaType: flux.ManifestMediaType, digest: packed.Digest, body: packed.Manifest()}
}

func (e *Endpoint) blob(who caller, digest string) reply {
	const mediaType = "application/octet-stream"
	packed, why := e.store.lookup(who.cluster, digest)
	switch {
	case why != "":
		return unavailable(why)
	case digest == flux.ConfigDigest:
		return reply{status: http.StatusOK, mediaType: mediaType, digest: digest, body: []byte(flux.Config)}
	case packed == nil || packed.LayerDigest() != digest:
		return failure(http.StatusNotFound, "BLOB_UNKNOWN", notOffered)
	}
	return reply{status: http.StatusOK, mediaType: mediaType, digest: digest, layerOf: packed}
}

const notOffered = "the cluster's index does not name this digest, or no longer does"

func tags(who caller, _ string) reply {
	type list struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}
	return jsonReply(http.StatusOK, list{who.cluster.String(), []string{flux.IndexTag}})
}

func unavailable(why string) reply { return failure(http.StatusServiceUnavailable, "UNAVAILABLE", why) }

// failure is an OCI error, whose message Flux shows in the OCIRepository's status.
func failure(status int, code transport.ErrorCode, text string) reply {
	answer := jsonReply(status, map[string][]transport.Diagnostic{"errors": {{Code: code, Message: text}}})
	answer.reason = text
	return answer
}

func jsonReply[T any](status int, value T) reply {
	body, _ := json.Marshal(value) // Structs of strings always encode.
	return reply{status: status, mediaType: "application/json", body: body}
}
