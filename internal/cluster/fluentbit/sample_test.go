package fluentbit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	kubeyaml "sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
	"github.com/tenderfleet/tender/test/harness"
)

// sampleObject decodes the object of a kind that the sample delivers.
func sampleObject[T any](t *testing.T, kind string) (obj T) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), "config", "samples", "fluent-bit.yaml"))
	harness.Must(t, err)
	var synced fleetv1.SyncedObject
	harness.Must(t, kubeyaml.UnmarshalStrict(text, &synced))
	for document := range strings.SplitSeq(synced.Spec.Manifests, "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind+"\n") {
			harness.Must(t, kubeyaml.UnmarshalStrict([]byte(document), &obj))
			return obj
		}
	}
	t.Fatalf("the sample has no %s", kind)
	return obj
}

func TestTheSampleRunsAVersionThatReloadsAndProbesIt(t *testing.T) {
	container := sampleObject[appsv1.DaemonSet](t, "DaemonSet").Spec.Template.Spec.Containers[0]
	if _, tag, _ := strings.Cut(container.Image, ":"); version.MustParseSemantic(tag).LessThan(version.MustParseSemantic("4.0.14")) {
		t.Errorf("the image is %s", container.Image)
	}
	var parsed struct{ Service map[string]string }
	harness.Must(t, yaml.Unmarshal([]byte(render(t, nil, func(*configv1.FluentBit) {})), &parsed))
	address := fmt.Sprintf("http://%s:%s/api/v1/uptime", parsed.Service["http_listen"], parsed.Service["http_port"])
	if probe := container.LivenessProbe; probe == nil || probe.Exec == nil || !slices.Contains(probe.Exec.Command, address) {
		t.Errorf("the liveness probe does not ask %s from inside the pod: %v", address, probe)
	}
}

// samplePod runs the sample's script on folders that stand in for its mounts, beside a server that stands in for Fluent Bit.
type samplePod struct {
	*testing.T
	dir string
	env []string
	// refusalsLeft is how many more reloads the server will refuse, and reloads is how many it has accepted.
	refusalsLeft, reloads atomic.Int32
}

func newSamplePod(t *testing.T) *samplePod {
	p := &samplePod{T: t, dir: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodPost || p.refusalsLeft.Add(-1) >= 0 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		p.reloads.Add(1)
	}))
	t.Cleanup(server.Close)
	p.env = []string{"RELOAD_URL=" + server.URL, "POLL_SECONDS=0.05", "NODE_NAME=till-1"}
	for _, name := range []string{"CONFIG_DIR", "TOKEN_DIR", "KEY_DIR", "RUN_DIR"} {
		harness.Must(t, os.Mkdir(filepath.Join(p.dir, name), 0o700))
		p.env = append(p.env, name+"="+filepath.Join(p.dir, name))
	}
	p.write("reloader.sh", sampleObject[corev1.ConfigMap](t, "ConfigMap").Data["reloader.sh"])
	return p
}

// write replaces a file in one step, as the kubelet does.
func (p *samplePod) write(name, text string) {
	harness.Must(p, os.Rename(harness.WriteFile(p, p.dir, "incoming", []byte(text)), filepath.Join(p.dir, name)))
}

// configure delivers a configuration whose output has these properties.
// It also has a Cluster's value that looks like a token and a key file, which the script must not wait for.
func (p *samplePod) configure(properties map[string]string) {
	values := map[string]string{"motto": "${NOT_A_TOKEN} key: " + filepath.Join(p.dir, "KEY_DIR", "not-a-key")}
	p.write("CONFIG_DIR/"+fluentbit.Key, render(p.T, values, func(s *configv1.FluentBit) {
		s.RecordValues, s.Outputs[0].Properties = []string{"motto"}, properties
	}))
}

func (p *samplePod) start(command string) *harness.Process {
	return harness.Start(p, p.env, "sh", filepath.Join(p.dir, "reloader.sh"), command)
}

func (p *samplePod) awaitLog(process *harness.Process, line string) {
	p.Helper()
	harness.Eventually(p, func() error {
		if log := process.Log(); !strings.Contains(log, line) {
			return fmt.Errorf("no %q in:\n%s", line, log)
		}
		return nil
	})
}

func (p *samplePod) awaitReloads(want int32) {
	p.Helper()
	harness.Eventually(p, func() error {
		if got := p.reloads.Load(); got != want {
			return fmt.Errorf("%d reloads, want %d", got, want)
		}
		return nil
	})
}

// loaded returns what Fluent Bit would read now: its variables and its configuration.
func (p *samplePod) loaded() (variables map[string]string, configuration string) {
	p.Helper()
	read := func(path string) string {
		text, err := os.ReadFile(path)
		harness.Must(p, err)
		return string(text)
	}
	var main struct {
		Env      map[string]string
		Includes []string
	}
	harness.Must(p, yaml.Unmarshal([]byte(read(filepath.Join(p.dir, "RUN_DIR", "current", ".main.yaml"))), &main))
	for name, value := range main.Env {
		main.Env[name] = read(strings.TrimPrefix(value, "file://"))
	}
	return main.Env, read(main.Includes[0])
}

func (p *samplePod) awaitSuccess(process *harness.Process) {
	p.Helper()
	harness.Eventually(p, func() error {
		if !process.Exited() || process.ExitCode() != 0 {
			return fmt.Errorf("it has not succeeded:\n%s", process.Log())
		}
		return nil
	})
}

func TestTheSampleStartsWithoutSecretsThatItDoesNotUse(t *testing.T) {
	p := newSamplePod(t)
	p.configure(map[string]string{"alias": "${NODE_NAME}"})
	p.awaitSuccess(p.start("prepare"))
	if variables, configuration := p.loaded(); len(variables) > 0 || !strings.Contains(configuration, "${NODE_NAME}") {
		t.Fatal(variables, configuration)
	}
}

func TestTheSampleRemovesWhatAnEditorAddsToAToken(t *testing.T) {
	p := newSamplePod(t)
	p.configure(map[string]string{"bearer_token": "${PLAIN}"})
	tokens := map[string]struct{ saved, want string }{
		"PLAIN":      {"s3cret é", "s3cret é"},
		"CRLF":       {"s3cret\r\n", "s3cret"},
		"BLANK_LINE": {"s3cret\n\n", "s3cret"},
		"BOM":        {"\ufeffs3cret\r\n", "s3cret"},
		"UTF16":      {"\xff\xfes\x003\x00\r\x00\n\x00", "s3"},
		"TWO_LINES":  {"one\r\ntwo\r\n", "one\ntwo"},
	}
	for name, token := range tokens {
		p.write("TOKEN_DIR/"+name, token.saved)
	}
	p.awaitSuccess(p.start("prepare"))
	variables, _ := p.loaded()
	for name, token := range tokens {
		if variables[name] != token.want {
			t.Errorf("%q became %q, want %q", token.saved, variables[name], token.want)
		}
	}
}

func TestTheSampleWaitsForTokensAndKeysAndTakesNewOnes(t *testing.T) {
	p := newSamplePod(t)
	keyFile := filepath.Join(p.dir, "KEY_DIR", "key.json")
	p.configure(map[string]string{"bearer_token": "${TOKEN}", "google_service_credentials": keyFile})
	p.write("TOKEN_DIR/TOKEN", "\n")
	prepare := p.start("prepare")
	p.awaitLog(prepare, "Waiting for key TOKEN in Secret fluent-bit-env\nWaiting for file "+keyFile+"\n")
	p.write("TOKEN_DIR/TOKEN", "first")
	p.awaitLog(prepare, keyFile+"\nWaiting for file "+keyFile+"\n")
	p.write("KEY_DIR/key.json", "{}")
	p.awaitSuccess(prepare)
	mustHave := func(token, part string) {
		t.Helper()
		if variables, configuration := p.loaded(); variables["TOKEN"] != token || !strings.Contains(configuration, part) {
			t.Fatalf("want token %q and %q, got %v and:\n%s", token, part, variables, configuration)
		}
	}
	mustHave("first", keyFile)

	t.Log("A new token is taken, even if Fluent Bit refuses the reload for a while. So is a new key.")
	watch := p.start("watch")
	p.refusalsLeft.Store(3)
	p.write("TOKEN_DIR/TOKEN", `second: "$&`)
	p.awaitReloads(1)
	mustHave(`second: "$&`, keyFile)
	p.write("KEY_DIR/key.json", `{"new":true}`)
	p.awaitReloads(2)

	t.Log("Fluent Bit keeps what it has while a token is gone, or a new configuration lacks one.")
	harness.Must(t, os.Remove(filepath.Join(p.dir, "TOKEN_DIR", "TOKEN")))
	p.awaitLog(watch, "Waiting for key TOKEN")
	p.configure(map[string]string{"bearer_token": "${OTHER}"})
	p.awaitLog(watch, "Waiting for key OTHER")
	p.awaitReloads(2)
	mustHave(`second: "$&`, keyFile)
	p.write("TOKEN_DIR/OTHER", "third")
	p.awaitReloads(3)
	mustHave("", "${OTHER}")
}
