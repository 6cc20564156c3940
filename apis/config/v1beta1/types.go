package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ControllerManagerConfiguration is the manager's configuration file.
//
// +kubebuilder:object:root=true
type ControllerManagerConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	// What the manager logs.
	Logging Logging `json:"logging" class:"live"`
	// The history of this configuration, and whether an edit that harms the fleet is undone.
	Reload Reload `json:"reload" class:"live"`
	// The rate limit on the manager's requests to the API server.
	ClientConnection ClientConnection `json:"clientConnection" class:"live"`
	// What the controllers watch.
	Cache Cache `json:"cache" class:"rebuild"`
	// How long the controllers get to stop, on shutdown or a rebuild.
	GracefulShutdownTimeout metav1.Duration `json:"gracefulShutdownTimeout" default:"30s" minimum:"1s" class:"rebuild"`
	// Leader election. Stop every replica before you change it.
	LeaderElection LeaderElection `json:"leaderElection" class:"restart"`
	// The liveness and readiness probes.
	Health Health `json:"health" class:"restart"`
	// The listener for /metrics and /configz.
	Metrics Metrics `json:"metrics" class:"restart"`
	// The admission webhook, which refuses an invalid configuration or SyncedObject.
	Webhook Webhook `json:"webhook" class:"restart"`
	// TLS for every listener.
	TLS TLS `json:"tls" class:"restart"`
	// Profiling, served on the metrics listener.
	Debugging Debugging `json:"debugging" class:"restart"`
	// The endpoint from which clusters pull their objects, and to which they report.
	Delivery Delivery `json:"delivery" class:"live"`
	// The built-in controllers.
	Controllers Controllers `json:"controllers" class:"live"`
	// The plugins, which run on each Cluster that they select.
	Plugins map[string]Plugin `json:"plugins" class:"rebuild"`
}

// Logging configures the logs of Tender, controller-runtime and client-go.
type Logging struct {
	// Level 0 logs changes, levels 1 to 5 also explain decisions, and 6 and above add API requests.
	Verbosity int32 `json:"verbosity" minimum:"0" maximum:"10"`
	// The format of a log line.
	Format string `json:"format" default:"json" enum:"json,text"`
	// The verbosity of individual controllers, by name, such as {delivery: 2}.
	Controllers map[string]int32 `json:"controllers" minimum:"0" maximum:"10"`
	// The verbosity of individual plugins, by name. The others use the cluster controller's.
	Plugins map[string]int32 `json:"plugins" minimum:"0" maximum:"10"`
}

// ClientConnection limits requests to the API server.
type ClientConnection struct {
	// Requests per second, for all controllers together.
	QPS float32 `json:"qps" default:"200" minimum:"1"`
	// Requests that may be sent in a burst, above that rate.
	Burst int32 `json:"burst" default:"400" minimum:"1"`
}

// Cache limits what the controllers see.
type Cache struct {
	// The namespaces to watch. An empty list means all namespaces.
	Namespaces []string `json:"namespaces"`
	// If set, the manager only reconciles Clusters whose label tenderfleet.io/watch-filter has this value.
	WatchFilter string `json:"watchFilter"`
	// How often every object is reconciled, even if it has not changed.
	SyncPeriod metav1.Duration `json:"syncPeriod" default:"10h" minimum:"1s"`
	// How long the controllers get to load their caches and start.
	SyncTimeout metav1.Duration `json:"syncTimeout" default:"2m" minimum:"1s"`
}

// LeaderElection has the fields of component-base's LeaderElectionConfiguration.
type LeaderElection struct {
	// Whether to use leader election, which is required with more than one replica.
	LeaderElect bool `json:"leaderElect" default:"true"`
	// The Lease's name.
	ResourceName string `json:"resourceName" default:"tender"`
	// The Lease's namespace. If empty, the manager's namespace is used.
	ResourceNamespace string `json:"resourceNamespace"`
	// The kind of object that holds the lock.
	ResourceLock string `json:"resourceLock" default:"leases" enum:"leases"`
	// How long a standby waits before it takes over a lease that is not renewed.
	LeaseDuration metav1.Duration `json:"leaseDuration" default:"15s" minimum:"1s"`
	// How long the leader tries to renew the lease before it exits.
	RenewDeadline metav1.Duration `json:"renewDeadline" default:"10s" minimum:"1ms"`
	// The wait between attempts to take or renew the lease.
	RetryPeriod metav1.Duration `json:"retryPeriod" default:"2s" minimum:"1ms"`
}

// Health configures the probes.
type Health struct {
	// The address that serves /healthz and /readyz. "0" disables them.
	BindAddress string `json:"bindAddress" default:":8081"`
}

// Metrics configures the metrics listener.
type Metrics struct {
	// The address to listen on. "0" disables the listener.
	BindAddress string `json:"bindAddress" default:":8443"`
	// Whether to use HTTPS, and have the API server authorize each request.
	Secure bool `json:"secure" default:"true"`
	// Whether the fleet's gauges have a series for each Cluster, rather than for each namespace.
	PerCluster bool `json:"perCluster" class:"live"`
}

// Webhook configures admission.
type Webhook struct {
	// Whether the webhook is served.
	Enabled bool `json:"enabled" default:"true"`
	// The address to listen on.
	BindAddress string `json:"bindAddress" default:":9443"`
	// A directory with tls.crt and tls.key. If empty, Tender issues and renews a certificate.
	CertDir string `json:"certDir"`
}

// TLS configures every TLS listener.
type TLS struct {
	// The oldest TLS version that is accepted.
	MinVersion string `json:"minVersion" default:"VersionTLS12" enum:"VersionTLS10,VersionTLS11,VersionTLS12,VersionTLS13"`
	// The cipher suites for versions before TLS 1.3, by their names in Go. If empty, Go's defaults are used.
	CipherSuites []string `json:"cipherSuites"`
}

// Debugging configures profiling.
type Debugging struct {
	// Whether /debug/pprof is served.
	EnableProfiling bool `json:"enableProfiling"`
	// Whether the profiles include blocking and mutex contention.
	EnableContentionProfiling bool `json:"enableContentionProfiling"`
}

// Controllers holds each built-in controller's settings.
type Controllers struct {
	// Provisions or configures each Cluster, and runs the plugins.
	Cluster ClusterController `json:"cluster"`
	// Generates, checks and renews each Cluster's kubeconfig.
	Kubeconfig KubeconfigController `json:"kubeconfig"`
	// Validates SyncedObjects, and summarizes the clusters' reports in their status.
	SyncedObject Controller `json:"syncedObject"`
	// Builds and publishes what each cluster pulls.
	Delivery Controller `json:"delivery"`
}

// Controller holds the settings that every controller has.
type Controller struct {
	// Whether it runs. Disabling it deletes nothing.
	Enabled bool `json:"enabled" default:"true" class:"rebuild"`
	// How many objects it reconciles concurrently.
	Concurrency int32 `json:"concurrency" default:"10" minimum:"1" maximum:"1000" class:"rebuild"`
}

// Plugin enables and configures one plugin.
type Plugin struct {
	// Whether it runs. Disabling it deletes nothing.
	Enabled bool `json:"enabled"`
	// The Clusters that it runs on. An empty selector matches all of them.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// The plugin's own settings.
	Config runtime.RawExtension `json:"config"`
}
