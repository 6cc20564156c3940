package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenderfleet/tender/internal/kube/scheme"
	"github.com/tenderfleet/tender/internal/pki"
)

const certificateValidity = 365 * 24 * time.Hour

// discardLogs runs once, as SetLogger is not safe for concurrent use.
var discardLogs = sync.OnceFunc(func() { ctrllog.SetLogger(logr.Discard()) })

// APIServerOptions configure an API server.
type APIServerOptions struct {
	// SplitCA gives clients a certificate authority of their own, as k3s does.
	SplitCA bool
	// Flags are added to kube-apiserver's.
	Flags []string
}

// APIServer is a real kube-apiserver with its own etcd, and an administrator's client for it.
type APIServer struct {
	client.WithWatch
	// Config and the file Kubeconfig are the administrator's.
	Config     *rest.Config
	Kubeconfig string
	// Address is its host and port.
	Address string
	// CA signed its serving certificate, and ClientCA signs the client certificates that it accepts.
	CA, ClientCA *pki.KeyPair
	// Process is the running kube-apiserver, and Etcd its etcd.
	Process, Etcd *Process

	owner    T
	args     []string
	auditLog string
}

// StartAPIServer starts an empty API server.
func StartAPIServer(t T, options APIServerOptions) *APIServer {
	t.Helper()
	discardLogs()
	dir, now := t.TempDir(), time.Now()
	s := &APIServer{Address: Address(t), owner: t, auditLog: filepath.Join(dir, "audit.log")}

	var err error
	s.CA, err = pki.NewCA("kubernetes", now, certificateValidity)
	Must(t, err)
	if s.ClientCA = s.CA; options.SplitCA {
		s.ClientCA, err = pki.NewCA("kubernetes-clients", now, certificateValidity)
		Must(t, err)
	}
	serving, err := s.CA.IssueServer([]string{"127.0.0.1", "localhost"}, now, certificateValidity)
	Must(t, err)
	admin, err := s.ClientCA.IssueClient("admin", []string{"system:masters"}, now, certificateValidity)
	Must(t, err)
	s.Kubeconfig = s.WriteKubeconfig(t, &clientcmdapi.AuthInfo{ClientCertificateData: admin.CertPEM, ClientKeyData: admin.KeyPEM})
	s.Config, err = clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	Must(t, err)
	s.Config.QPS, s.Config.WarningHandler = -1, rest.NoWarnings{}

	etcd := "http://" + Address(t)
	s.Etcd = Start(t, nil, Tool(t, "kubernetes", "etcd"), "--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://"+Address(t))

	_, port, _ := net.SplitHostPort(s.Address)
	key := WriteFile(t, dir, "tls.key", serving.KeyPEM)
	s.args = append([]string{
		"--etcd-servers=" + etcd,
		"--bind-address=127.0.0.1", "--secure-port=" + port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		// Without this, a call to a webhook would go to its Service's IP, which is not on this machine.
		"--enable-aggregator-routing=true",
		"--tls-cert-file=" + WriteFile(t, dir, "tls.crt", serving.CertPEM), "--tls-private-key-file=" + key,
		"--client-ca-file=" + WriteFile(t, dir, "client-ca.crt", s.ClientCA.CertPEM),
		"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=RBAC", "--allow-privileged=true",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--audit-policy-file=" + WriteFile(t, dir, "audit.yaml", []byte(auditPolicy)),
		"--audit-log-path=" + s.auditLog, "--audit-log-maxsize=100000",
	}, options.Flags...)
	s.start(t)

	s.WithWatch, err = client.NewWithWatch(s.Config, client.Options{Scheme: scheme.New()})
	Must(t, err)
	return s
}

func (s *APIServer) start(t T) {
	t.Helper()
	s.Process = Start(s.owner, nil, Tool(t, "kubernetes", "kube-apiserver"), s.args...)
	clientset, err := kubernetes.NewForConfig(s.Config)
	Must(t, err)
	Eventually(t, func() error {
		if s.Process.Exited() {
			t.Fatalf("kube-apiserver ended:\n%s", s.Process.Tail(10))
		}
		return clientset.RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error()
	})
}

// Restart kills the API server and starts it again on the same data.
func (s *APIServer) Restart(t T) {
	t.Helper()
	s.Process.Kill()
	s.start(t)
}

// StartControllerManager adds garbage collection, namespace deletion and role
// aggregation, and any more of kube-controller-manager's controllers by name.
func (s *APIServer) StartControllerManager(t T, more ...string) *Process {
	t.Helper()
	controllers := "garbagecollector,namespace,clusterrole-aggregation"
	for _, name := range more {
		controllers += "," + name
	}
	return Start(t, nil, Tool(t, "kubernetes", "kube-controller-manager"), "--kubeconfig="+s.Kubeconfig, "--controllers="+controllers,
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000",
		"--root-ca-file="+WriteFile(t, t.TempDir(), "ca.crt", s.CA.CertPEM))
}

// WriteKubeconfig returns a new kubeconfig file for a user of this API server.
func (s *APIServer) WriteKubeconfig(t T, user *clientcmdapi.AuthInfo) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: "https://" + s.Address, CertificateAuthorityData: s.CA.CertPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": user},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
		CurrentContext: "local",
	}, path))
	return path
}

// WriteFile writes a file in a folder atomically, and returns its path.
func WriteFile(t T, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	temporary := filepath.Join(dir, fmt.Sprintf(".%s.tmp", name))
	Must(t, os.WriteFile(temporary, data, 0o600))
	Must(t, os.Rename(temporary, path))
	return path
}
