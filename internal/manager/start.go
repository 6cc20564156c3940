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
)

// beginning is what a process starts on.
type beginning struct {
	// Result is the file's configuration, or the last good one if there is a rejection.
	config.Result
	content   config.Content
	rejection error
}

// start connects to the hub and chooses the configuration to start on.
func (e *environment) start(ctx context.Context) (beginning, error) {
	first := beginning{content: config.Read(e.file)}
	rejected := func(fault, cause error) error {
		return errors.Join(fmt.Errorf("%s is rejected:\n%w", e.file, fault), cause)
	}

	// A file's faults are worth telling at once, even with no hub in reach.
	_, fault := loadContent(e.loader.Load, first.content)
	if fault != nil {
		if err := e.connect(ctx, 0); err != nil {
			return first, rejected(fault, err)
		}
	} else if err := e.connect(ctx, startPatience); err != nil {
		return first, err
	}

	loaded, fault := loadContent(e.load, first.content)
	if fault == nil {
		fault = e.tryRestartFields(ctx, loaded.Config)
	}
	if fault == nil {
		first.Result = *loaded
		return first, nil
	}
	good, err := e.lastGood(ctx)
	if err != nil {
		return first, rejected(fault, err)
	}
	if err := e.tryRestartFields(ctx, good); err != nil {
		return first, rejected(fault, fmt.Errorf("the last good configuration cannot start either:\n%w", err))
	}
	first.Config, first.rejection = good, fault
	return first, nil
}

func loadContent(load func([]byte) (*config.Result, error), content config.Content) (*config.Result, error) {
	if content.Err != nil {
		return nil, content.Err
	}
	return load(content.Text)
}

// tryRestartFields finds the faults that only a start shows. Found later, they
// would end the process at each attempt, with the last good configuration unused.
func (e *environment) tryRestartFields(ctx context.Context, cfg *configuration) error {
	var faults []error
	for _, l := range cfg.Listeners() {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", l.Address)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s.bindAddress: %w; choose a free port, on an address of this host", l.Name, err))
			continue
		}
		defer listener.Close() // Held until all are tried, so that two fields cannot have one port.
	}
	if dir := cfg.Webhook.CertDir; cfg.Webhook.Enabled && dir != "" {
		if _, err := tls.LoadX509KeyPair(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey)); err != nil {
			faults = append(faults, fmt.Errorf("webhook.certDir: %w; mount a TLS Secret there, or leave the field empty", err))
		}
	}
	if lease := cfg.LeaderElection; lease.LeaderElect && lease.ResourceNamespace != "" && lease.ResourceNamespace != e.namespace {
		_, err := e.direct.CoordinationV1().Leases(lease.ResourceNamespace).Get(ctx, lease.ResourceName, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			faults = append(faults, fmt.Errorf("leaderElection.resourceNamespace: %w; grant get, create and update on leases there, or leave the field empty", err))
		}
	}
	return errors.Join(faults...)
}
