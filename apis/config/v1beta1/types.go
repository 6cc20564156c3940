package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ControllerManagerConfiguration is everything that the manager is built from.
//
// +kubebuilder:object:root=true
type ControllerManagerConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	// What the manager logs.
	Logging Logging `json:"logging" class:"live"`
	// The history of this configuration, and whether an edit that harms the fleet is undone.
	Reload Reload `json:"reload" class:"live"`
	// How hard the manager may use the API server.
	ClientConnection ClientConnection `json:"clientConnection" class:"live"`
	// What the controllers watch.
	Cache Cache `json:"cache" class:"rebuild"`
	// How long the controllers get to stop, on shutdown or a rebuild.
	GracefulShutdownTimeout metav1.Duration `json:"gracefulShutdownTimeout" default:"30s" minimum:"1s" class:"rebuild"`
	// The lease that lets one replica lead; change it only with every replica stopped.
	LeaderElection LeaderElection `json:"leaderElection" class:"restart"`
	// The liveness and readiness probes.
	Health Health `json:"health" class:"restart"`
	// The listener for /metrics and /configz.
	Metrics Metrics `json:"metrics" class:"restart"`
	// The admission webhook that refuses a bad configuration or SyncedObject.
	Webhook Webhook `json:"webhook" class:"restart"`
	// TLS for every listener.
	TLS TLS `json:"tls" class:"restart"`
	// Profiling, served on the metrics listener.
	Debugging Debugging `json:"debugging" class:"restart"`
	// How clusters pull their objects and report back.
	Delivery Delivery `json:"delivery" class:"live"`
	// The built-in controllers.
	Controllers Controllers `json:"controllers" class:"live"`
	// The plugins, which run on each Cluster that they select.
	Plugins map[string]Plugin `json:"plugins" class:"rebuild"`
}

// Logging configures the logs of Tender, controller-runtime and client-go.
type Logging struct {
	// 0 logs what changes, 1 to 5 explain decisions, 6 and more add API requests.
	Verbosity int32 `json:"verbosity" minimum:"0" maximum:"10"`
	// The format of a log line.
	Format string `json:"format" default:"json" enum:"json,text"`
	// A verbosity for single controllers, by their name under controllers.
	Controllers map[string]int32 `json:"controllers" minimum:"0" maximum:"10"`
}

// ClientConnection limits requests to the API server.
type ClientConnection struct {
	// Requests a second, for all controllers together.
	QPS float32 `json:"qps" default:"200" minimum:"1"`
	// Requests that may be sent at once above that rate.
	Burst int32 `json:"burst" default:"400" minimum:"1"`
}

// Cache limits what the controllers see.
type Cache struct {
	// The namespaces to look after; empty is all of them.
	Namespaces []string `json:"namespaces"`
	// If set, only Clusters whose label tenderfleet.io/watch-filter has this value.
	WatchFilter string `json:"watchFilter"`
	// How often every object is reconciled without a change.
	SyncPeriod metav1.Duration `json:"syncPeriod" default:"10h" minimum:"1s"`
	// How long the controllers get to load their caches and start.
	SyncTimeout metav1.Duration `json:"syncTimeout" default:"2m" minimum:"1s"`
}

// LeaderElection has the fields of component-base's LeaderElectionConfiguration.
type LeaderElection struct {
	// Whether to take a lease before leading; needed with more than one replica.
	LeaderElect bool `json:"leaderElect" default:"true"`
	// The Lease's name.
	ResourceName string `json:"resourceName" default:"tender"`
	// The Lease's namespace; empty is the manager's own.
	ResourceNamespace string `json:"resourceNamespace"`
	// The kind of lock; client-go has only one.
	ResourceLock string `json:"resourceLock" default:"leases" enum:"leases"`
	// How long a standby waits for a silent leader.
	LeaseDuration metav1.Duration `json:"leaseDuration" default:"15s" minimum:"1s"`
	// How long the leader tries to renew before it exits.
	RenewDeadline metav1.Duration `json:"renewDeadline" default:"10s" minimum:"1ms"`
	// The wait between attempts to take or renew the lease.
	RetryPeriod metav1.Duration `json:"retryPeriod" default:"2s" minimum:"1ms"`
}

// Health configures the probes.
type Health struct {
	// Where /healthz and /readyz are served; "0" is off.
	BindAddress string `json:"bindAddress" default:":8081"`
}

// Metrics configures the metrics listener.
type Metrics struct {
	// Where it listens; "0" is off.
	BindAddress string `json:"bindAddress" default:":8443"`
	// Whether it uses HTTPS and has the API server authorize each request.
	Secure bool `json:"secure" default:"true"`
	// Whether the fleet's gauges have a series for each Cluster, rather than for each namespace.
	PerCluster bool `json:"perCluster" class:"live"`
}

// Webhook configures admission.
type Webhook struct {
	// Whether it is served.
	Enabled bool `json:"enabled" default:"true"`
	// Where it listens.
	BindAddress string `json:"bindAddress" default:":9443"`
	// A folder with tls.crt and tls.key; empty is a certificate that Tender issues and renews.
	CertDir string `json:"certDir"`
}

// TLS configures every TLS listener.
type TLS struct {
	// The oldest version that is accepted.
	MinVersion string `json:"minVersion" default:"VersionTLS12" enum:"VersionTLS10,VersionTLS11,VersionTLS12,VersionTLS13"`
	// The cipher suites below TLS 1.3, by Go's names; empty is Go's choice.
	CipherSuites []string `json:"cipherSuites"`
}

// Debugging configures profiling.
type Debugging struct {
	// Whether /debug/pprof is served.
	EnableProfiling bool `json:"enableProfiling"`
	// Whether those profiles include blocking and mutex contention.
	EnableContentionProfiling bool `json:"enableContentionProfiling"`
}

// Controllers holds each built-in controller's settings.
type Controllers struct {
	// Provisions or configures each Cluster, and runs the plugins.
	Cluster ClusterController `json:"cluster"`
	// Keeps a working kubeconfig for each Cluster.
	Kubeconfig KubeconfigController `json:"kubeconfig"`
	// Validates SyncedObjects and sums up what clusters report.
	SyncedObject Controller `json:"syncedObject"`
	// Builds and publishes what each cluster pulls.
	Delivery Controller `json:"delivery"`
}

// Controller is a controller with no settings of its own.
type Controller struct {
	// Whether it runs; switching it off removes nothing.
	Enabled bool `json:"enabled" default:"true" class:"rebuild"`
	// How many objects it works on at once.
	Concurrency int32 `json:"concurrency" default:"10" minimum:"1" maximum:"1000" class:"rebuild"`
}

// Plugin switches one plugin on and configures it.
type Plugin struct {
	// Whether it runs; switching it off removes nothing.
	Enabled bool `json:"enabled"`
	// The Clusters that it runs on; empty is all of them.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// The plugin's own settings.
	Config runtime.RawExtension `json:"config"`
}
