package logging_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/logging"
)

// The sink recognizes client-go's lines with a body by their message. This test fails if client-go rewords them.
func TestClientGoLogsNoBodyAtTheHighestVerbosity(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = io.Copy(w, request.Body)
	}))
	defer echo.Close()
	secrets := corev1client.NewForConfigOrDie(&rest.Config{Host: echo.URL,
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}}).Secrets("a")
	password := []byte("correct-horse-battery")
	send := func(log logr.Logger) {
		secret := &corev1.Secret{Data: map[string][]byte{"password": password}}
		if _, err := secrets.Create(logr.NewContext(t.Context(), log), secret, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	encoded := base64.StdEncoding.EncodeToString(password)

	var unfiltered strings.Builder
	send(funcr.NewJSON(func(line string) { unfiltered.WriteString(line) }, funcr.Options{Verbosity: 10}))
	if count := strings.Count(unfiltered.String(), encoded); count != 2 {
		t.Fatalf("client-go logged the body %d times, not for the request and the response, so this test shows nothing:\n%s", count, &unfiltered)
	}

	var out bytes.Buffer
	log := logging.New(&out)
	log.Configure(configv1.Logging{Verbosity: 10})
	if send(log.Logger()); strings.Contains(out.String(), encoded) {
		t.Errorf("a Secret's data is in the log. Update the messages that sink.Info drops:\n%s", &out)
	}
}
