// Package serve serves each cluster's artifacts from the hub's own endpoint, which speaks the pull half of the OCI distribution API.
package serve

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// Endpoint serves the pull half of the OCI distribution API from a Store, with
// one repository for each cluster, which only that cluster can read.
type Endpoint struct {
	store  *Store
	ledger *state.Store
	hub    func() (*identity.Hub, error)
	// Requests counts them by route and status.
	Requests *prometheus.CounterVec
}

// NewEndpoint returns an Endpoint that takes the tokens which hub derives and ledger allows.
func NewEndpoint(store *Store, ledger *state.Store, hub func() (*identity.Hub, error)) *Endpoint {
	return &Endpoint{store: store, ledger: ledger, hub: hub, Requests: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tender_delivery_requests_total",
		Help: "Requests to the OCI endpoint, by route and HTTP status.",
	}, []string{"route", "code"})}
}

// Register adds the routes under /v2/.
func (e *Endpoint) Register(mux *http.ServeMux) {
	const repository = "GET /v2/{namespace}/{cluster}"
	mux.Handle("GET /v2/{$}", e.route("ping", func(caller, string) reply { return jsonReply(http.StatusOK, struct{}{}) }))
	mux.Handle(repository+"/manifests/{reference}", e.route("manifest", e.manifest))
	mux.Handle(repository+"/blobs/{reference}", e.route("blob", e.blob))
	mux.Handle(repository+"/tags/list", e.route("tags", tags))
	mux.Handle("/v2/", e.route("other", func(caller, string) reply {
		return failure(http.StatusMethodNotAllowed, "UNSUPPORTED", "this endpoint only serves a cluster its own manifests and blobs")
	}))
}

// caller is a cluster that has proved who it is.
type caller struct {
	cluster    types.NamespacedName
	generation int64
}

type reply struct {
	status            int
	mediaType, digest string
	body              []byte
}

func (e *Endpoint) route(name string, serve func(who caller, reference string) reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		who, answer := e.authorize(request)
		if answer.status == 0 {
			answer = serve(who, request.PathValue("reference"))
		}
		header := w.Header()
		header.Set("Content-Type", answer.mediaType)
		header.Set("Content-Length", strconv.Itoa(len(answer.body)))
		if answer.digest != "" {
			header.Set("Docker-Content-Digest", answer.digest)
		}
		if answer.status == http.StatusUnauthorized {
			header.Set("Www-Authenticate", `Basic realm="tender"`)
		}
		e.Requests.WithLabelValues(name, strconv.Itoa(answer.status)).Inc()
		w.WriteHeader(answer.status)
		_, _ = w.Write(answer.body) // A cluster that hangs up asks again.
	})
}

// authorize returns the caller, or a refusal that depends on nothing but the caller's own token.
func (e *Endpoint) authorize(request *http.Request) (caller, reply) {
	refused := func() (caller, reply) {
		return caller{}, failure(http.StatusUnauthorized, "UNAUTHORIZED", "the token is missing, wrong or revoked: run `tenderctl cluster join` for this cluster")
	}
	username, token, ok := request.BasicAuth()
	if !ok {
		return refused()
	}
	hub, err := e.hub()
	if err != nil {
		return caller{}, unavailable("the hub has not loaded its identity")
	}
	var who caller
	if who.cluster, who.generation, ok = hub.Verify(username, token); !ok {
		e.ledger.Refused(who.cluster)
		return refused()
	}
	oldest, newest, known := e.ledger.Tokens(who.cluster)
	asked := types.NamespacedName{Namespace: request.PathValue("namespace"), Name: request.PathValue("cluster")}
	switch {
	case known && (who.generation < oldest || who.generation > newest):
		e.ledger.Refused(who.cluster)
		return refused()
	case asked.Name != "" && asked != who.cluster:
		return caller{}, failure(http.StatusForbidden, "DENIED", "a cluster can read only its own repository")
	case !known:
		_, why := e.store.lookup(who.cluster, "")
		return caller{}, unavailable(cmp.Or(why, notBuilt))
	}
	return who, reply{}
}

func (e *Endpoint) manifest(who caller, reference string) reply {
	packed, why := e.store.lookup(who.cluster, reference)
	switch {
	case why != "":
		return unavailable(why)
	case reference == flux.IndexTag:
		e.ledger.Polled(who.cluster, who.generation)
	case packed == nil || packed.Digest != reference:
		return failure(http.StatusNotFound, "MANIFEST_UNKNOWN", notOffered)
	}
	return reply{http.StatusOK, artifact.ManifestMediaType, packed.Digest, packed.Manifest}
}

func (e *Endpoint) blob(who caller, digest string) reply {
	const mediaType = "application/octet-stream"
	packed, why := e.store.lookup(who.cluster, digest)
	switch {
	case why != "":
		return unavailable(why)
	case digest == artifact.ConfigDigest:
		return reply{http.StatusOK, mediaType, digest, []byte(artifact.Config)}
	case packed == nil || packed.LayerDigest != digest:
		return failure(http.StatusNotFound, "BLOB_UNKNOWN", notOffered)
	}
	return reply{http.StatusOK, mediaType, digest, packed.Layer}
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
func failure(status int, code, message string) reply {
	type entry struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	return jsonReply(status, struct {
		Errors []entry `json:"errors"`
	}{[]entry{{code, message}}})
}

func jsonReply[T any](status int, value T) reply {
	body, _ := json.Marshal(value) // Structs of strings always encode.
	return reply{status: status, mediaType: "application/json", body: body}
}
