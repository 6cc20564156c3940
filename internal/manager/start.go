package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/probation"
)

// startingConfiguration is what a process starts on.
type startingConfiguration struct {
	// Result is the file's configuration, or the last good one if there is a rejection.
	config.Result
	content   config.Content
	rejection error
	// ruling is what probation has decided about the file so far.
	ruling probation.Ruling
}

// inForce returns the configuration to build the process from. An edit that was undone stays undone, including its restart fields.
func (s startingConfiguration) inForce() *configuration {
	if s.ruling.Verdict == configstatus.Undone {
		return s.ruling.ReturnTo
	}
	return s.Config
}

// start connects to the hub and chooses the configuration to start on.
func (e *environment) start(ctx context.Context) (startingConfiguration, error) {
	first := startingConfiguration{content: config.Read(e.file)}
	rejected := func(rejection, cause error) error {
		return errors.Join(fmt.Errorf("%s is rejected:\n%w", e.file, rejection), cause)
	}

	// Errors in the file are reported at once, without waiting for a hub that may be unreachable.
	_, rejection := loadContent(e.loader.Load, first.content)
	if rejection != nil {
		if err := e.connect(ctx, 0); err != nil {
			return first, rejected(rejection, err)
		}
	} else if err := e.connect(ctx, startTimeout); err != nil {
		return first, err
	}

	loaded, rejection := loadContent(e.load, first.content)
	if rejection == nil {
		first.Result = *loaded
		// If this read fails, the reloader asks again before it starts any controller.
		first.ruling, _ = e.judge.Follow(ctx, configstatus.Digest(first.content.Text))
		rejection = e.tryRestartFields(ctx, first.inForce())
	}
	if rejection == nil {
		return first, nil
	}
	good, err := e.lastGood(ctx)
	if err != nil {
		return first, rejected(rejection, err)
	}
	if err := e.tryRestartFields(ctx, good); err != nil {
		return first, rejected(rejection, fmt.Errorf("the last good configuration cannot start either:\n%w", err))
	}
	first.Config, first.rejection, first.ruling = good, rejection, probation.Ruling{}
	return first, nil
}

func loadContent(load func([]byte) (*config.Result, error), content config.Content) (*config.Result, error) {
	if content.Err != nil {
		return nil, content.Err
	}
	return load(content.Text)
}

// tryRestartFields finds the errors that validation cannot, such as a port that is taken. If they were found later, the process would exit
// at every start instead of falling back on the last good configuration.
func (e *environment) tryRestartFields(ctx context.Context, cfg *configuration) error {
	var errs []error
	for _, l := range cfg.Listeners() {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", l.Address)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s.bindAddress: %w; choose a free port, on an address of this host", l.Name, err))
			continue
		}
		defer listener.Close() // It stays open until all are tried, which finds two listeners with the same port.
	}
	if dir := cfg.Webhook.CertDir; cfg.Webhook.Enabled && dir != "" {
		if _, err := tls.LoadX509KeyPair(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey)); err != nil {
			errs = append(errs, fmt.Errorf("webhook.certDir: %w; mount a TLS Secret there, or leave the field empty", err))
		}
	}
	if lease := cfg.LeaderElection; lease.LeaderElect && lease.ResourceNamespace != "" && lease.ResourceNamespace != e.namespace {
		_, err := e.direct.CoordinationV1().Leases(lease.ResourceNamespace).Get(ctx, lease.ResourceName, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			errs = append(errs, fmt.Errorf(
				"leaderElection.resourceNamespace: %w; grant get, create and update on leases there, or leave the field empty", err))
		}
	}
	return errors.Join(errs...)
}
