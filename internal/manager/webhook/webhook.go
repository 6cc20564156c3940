// Package webhook rejects an invalid configuration, SyncedObject, RolloutStrategy or time zone at admission, with
// the message that would otherwise appear later in a status. It also records who edits a SyncedObject. The API server
// admits everything while the webhook is unreachable, so the controllers never rely on it.
package webhook

import (
	"crypto/tls"
	"fmt"
	"net"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/preview"
)

// The paths that the registrations in config/webhook name.
const (
	configPath       = "/validate-config"
	syncedObjectPath = "/validate-syncedobject"
	strategyPath     = "/validate-rolloutstrategy"
	clusterPath      = "/validate-cluster"
	authorPath       = "/record-author"
	editsPath        = "/keep-edits"
)

// Options is what the webhook is built from.
type Options struct {
	configv1.Webhook
	// Namespace is the manager's own namespace.
	Namespace string
	// TLS carries the tls settings.
	TLS []func(*tls.Config)
	// Controller is for the controller that keeps the certificate.
	Controller controller.Options
	// Load loads a configuration's text as a reload would, and InForce returns the configuration that it would replace.
	Load    func(text []byte) (*config.Result, error)
	InForce func() *configv1.ControllerManagerConfiguration
	// Admitted is called for each edit of the configuration that the webhook admits, except in a dry run.
	Admitted func(configstatus.Admission)
}

// Setup serves the webhook from every replica of a manager.
func Setup(mgr ctrl.Manager, options Options) error {
	address, err := net.ResolveTCPAddr("tcp", options.BindAddress)
	if err != nil {
		return fmt.Errorf("webhook.bindAddress: %w", err)
	}
	serving := ctrlwebhook.Options{Port: address.Port, CertDir: options.CertDir, TLSOpts: slices.Clone(options.TLS)}
	if address.IP != nil {
		serving.Host = address.IP.String()
	}
	if options.CertDir == "" {
		reconciler, err := setupCertificateReconciler(mgr, options)
		if err != nil {
			return err
		}
		serving.TLSOpts = append(serving.TLSOpts, func(c *tls.Config) { c.GetCertificate = reconciler.getCertificate })
	}
	hub, err := preview.New(mgr.GetConfig(), options.Namespace)
	if err != nil {
		return err
	}
	server, scheme := ctrlwebhook.NewServer(serving), mgr.GetScheme()
	server.Register(configPath, validating(scheme, configValidator{options, hub}.validate))
	server.Register(syncedObjectPath, validating(scheme, syncedObjectValidator{mgr.GetAPIReader()}.validate))
	server.Register(strategyPath, validating(scheme, validateStrategy))
	server.Register(clusterPath, validating(scheme, validateCluster))
	server.Register(authorPath, &admission.Webhook{Handler: authorRecorder{admission.NewDecoder(scheme)}})
	server.Register(editsPath, &admission.Webhook{Handler: editKeeper{options.Namespace, scheme}})
	return mgr.Add(server)
}
