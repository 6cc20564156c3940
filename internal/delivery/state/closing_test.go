package state_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// onRead is an empty reader that calls a function.
type onRead func()

func (f onRead) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

// postFailure posts a failure, and calls meanwhile before the end of its body has been read.
func (h *hub) postFailure(meanwhile func(*state.Receiver)) *httptest.ResponseRecorder {
	body, _ := json.Marshal(simulated.Failed("a", "1", "no"))
	request, answer := httptest.NewRequest(http.MethodPost, "/events/"+store.String(), nil), httptest.NewRecorder()
	receiver, _ := h.mux.Handler(request)
	request.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), onRead(func() { meanwhile(receiver.(*state.Receiver)) })))
	request.Header.Set("X-Signature", simulated.Sign(token, body))
	h.mux.ServeHTTP(answer, request)
	return answer
}

func TestAReportThatIsUnderWayAtTheCloseIsNotAccepted(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=1")
	if answer := h.postFailure((*state.Receiver).Close); answer.Code != http.StatusServiceUnavailable {
		t.Errorf("it got %d, and nothing would write it", answer.Code)
	}
	h.expect(t, "a Pending")
}

func TestFluxsFiveTriesOutlastAnyHandover(t *testing.T) {
	const longestHandover = 75 * time.Second
	for sentAfter := time.Duration(0); sentAfter < longestHandover; sentAfter += time.Second {
		h := newHub(t)
		h.postFailure((*state.Receiver).Close)
		h.now = h.now.Add(sentAfter)
		var waited time.Duration
		for range 4 {
			seconds, err := strconv.Atoi(h.postFailure(func(*state.Receiver) {}).Header().Get("Retry-After"))
			harness.Must(t, err)
			wait := time.Duration(seconds) * time.Second
			h.now, waited = h.now.Add(wait), waited+wait
		}
		if sentAfter+waited < longestHandover || waited >= flux.ReportTimeout {
			t.Errorf("a report that is sent %s into a handover is last tried %s later", sentAfter, waited)
		}
	}
}
