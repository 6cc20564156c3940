package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/preview"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/version"
)

const (
	// requestTimeout bounds each request that is made before a manager runs.
	requestTimeout = 10 * time.Second
	// startTimeout is how long a start waits for the API server, and for new permissions to reach it.
	startTimeout = 30 * time.Second
	// terminationLogSize is how many bytes of a termination message the kubelet keeps.
	terminationLogSize = 4096
)

var errNoLastGood = errors.New("no last good configuration")

// environment is what the process gets from its flags, its environment variables and its pod, rather than from its configuration.
type environment struct {
	file, kubeconfig   string
	namespace, podName string
	// plugins are those that the binary was built with, and loader knows their settings.
	plugins plugins.Registry
	loader  config.Loader

	// hub has no rate limit. It, direct and judge are set by connect.
	hub    *rest.Config
	direct kubernetes.Interface
	judge  *probation.Judge
	// pod is nil outside a pod.
	pod *corev1.Pod
}

// connect creates the clients and reads the process's own pod. It retries that read until the timeout.
func (e *environment) connect(ctx context.Context, timeout time.Duration) error {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = e.kubeconfig
	hub, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("there is no hub to connect to: outside a pod, name its kubeconfig with --kubeconfig")
	} else if err != nil {
		return fmt.Errorf("reading the hub's kubeconfig: %w", err)
	}
	hub.QPS, hub.UserAgent = -1, fmt.Sprintf("tender/%s (%s/%s)", version.String(), runtime.GOOS, runtime.GOARCH)
	// This logs requests at a high verbosity. client-go would add it only if the verbosity were high at the start.
	hub.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport.NewDebuggingRoundTripper(next, transport.DebugByContext)
	})
	e.hub = hub
	if e.judge, err = newJudge(hub, e.namespace, e.loader); err != nil {
		return err
	}
	if e.direct, err = e.clientset(requestTimeout); err != nil || e.podName == "" {
		return err
	}

	deadline := time.Now().Add(timeout)
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		switch pod, err := e.direct.CoreV1().Pods(e.namespace).Get(ctx, e.podName, metav1.GetOptions{}); {
		case err == nil:
			e.pod = pod
		case apierrors.IsNotFound(err):
		case time.Now().Before(deadline):
			return false, nil
		default:
			return false, fmt.Errorf("reading the manager's own pod %s/%s: %w", e.namespace, e.podName, err)
		}
		return true, nil
	})
}

// clientset returns a client for built-in kinds that never waits behind the controllers' requests.
func (e *environment) clientset(timeout time.Duration) (kubernetes.Interface, error) {
	hub := rest.CopyConfig(e.hub)
	hub.Timeout, hub.ContentType = timeout, kuberuntime.ContentTypeProtobuf
	clientset, err := kubernetes.NewForConfig(hub)
	if err != nil {
		return nil, fmt.Errorf("connecting to the hub: %w", err)
	}
	return clientset, nil
}

// replicaName is the process's name in the status.
func (e *environment) replicaName() string {
	if e.podName != "" {
		return e.podName
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("%s-%d", cmp.Or(host, "tender"), os.Getpid())
}

// container returns the manager's own container, or nil outside a pod.
func (e *environment) container() *corev1.Container { return preview.ManagerContainer(e.pod) }

// load loads a configuration's text, and checks its listeners against the pod's ports.
func (e *environment) load(text []byte) (*config.Result, error) {
	loaded, err := e.loader.Load(text)
	if err != nil {
		return nil, err
	}
	warnings, err := preview.CheckPorts(e.container(), loaded.Config)
	if err != nil {
		return nil, err
	}
	loaded.Warnings = append(loaded.Warnings, warnings...)
	return loaded, nil
}

// lastGood reads this release's last good configuration from the status.
func (e *environment) lastGood(ctx context.Context) (*configuration, error) {
	configMap, err := e.direct.CoreV1().ConfigMaps(e.namespace).Get(ctx, configstatus.ConfigMap, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("reading the last good configuration: %w", err)
	}
	text := configstatus.Of(configMap).LastGood(version.String())
	if text == "" {
		return nil, fmt.Errorf("release %s has %w to fall back on", version.String(), errNoLastGood)
	}
	loaded, err := e.loader.Load([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("there is %w, because the copy in ConfigMap %s/%s is damaged:\n%w", errNoLastGood, e.namespace, configstatus.ConfigMap, err)
	}
	return loaded.Config, nil
}

// writeTerminationLog puts the cause of an exit where `kubectl describe pod` shows it.
func (e *environment) writeTerminationLog(cause error) {
	path := corev1.TerminationMessagePathDefault
	if container := e.container(); container != nil {
		path = cmp.Or(container.TerminationMessagePath, path)
	}
	// The kubelet provides the file; where there is none, nobody would read it.
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0); err == nil {
		text := cause.Error()
		fmt.Fprint(file, text[:min(len(text), terminationLogSize)])
		_ = file.Close()
	}
}
