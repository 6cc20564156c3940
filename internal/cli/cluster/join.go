package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// systemRoots is the value of --hub-ca that selects the root certificates of Flux's image instead of a file.
const systemRoots = "system"

type joinOptions struct {
	ops.JoinOptions
	hubCA, pullSecret, outputDir string
	timeout                      time.Duration
}

func (a *app) joinCommand() *cobra.Command {
	var options joinOptions
	cmd := &cobra.Command{
		Use:   "join (NAME... | --selector S | --all)",
		Short: "Print the objects that a cluster applies to join the hub",
		Long: `Print the objects that make a cluster's Flux pull from the hub and report back. They contain the cluster's token.

Apply them to the cluster after "flux install". Applying them again is harmless. For more than one cluster,
use --output-dir, which writes one file for each.`,
		Example: `  tenderctl cluster join -n stores store-0042 | kubectl --context store-0042 apply -f -
  tenderctl cluster join -n stores --selector region=emea --output-dir join/`,
		PreRunE: func(_ *cobra.Command, names []string) error {
			if len(names) != 1 && options.outputDir == "" {
				return errors.New("each cluster must get only its own token: name one Cluster, or add --output-dir for a file each")
			}
			return a.readJoinOptions(&options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.URL, "url", "",
		"An address of the hub to use instead of delivery.url; add its name to delivery.extraHostnames, so that the certificate covers it")
	flags.StringVar(&options.hubCA, "hub-ca", "",
		`A PEM file with the CA that verifies the hub, or "`+systemRoots+`" for the public CAs; needed if a proxy presents its own certificate`)
	flags.StringVar(&options.pullSecret, "pull-secret", "", "A Docker config.json with the login for delivery.registry; its other logins are left out")
	flags.StringVar(&options.ServiceAccount, "service-account", "",
		"The ServiceAccount in "+flux.Namespace+" that Flux applies everything as; needed where Flux runs with --default-service-account")
	flags.StringVar(&options.outputDir, "output-dir", "", "Write NAME.yaml for each cluster into this folder")
	flags.DurationVar(&options.timeout, "timeout", 30*time.Second, "How long to wait for the hub to issue credentials")
	_ = cmd.MarkFlagDirname("output-dir")
	return a.onClusters(cmd, func(ctx context.Context, f ops.Fleet, clusters []fleetv1.Cluster, _ []string) error {
		return a.join(ctx, f, clusters, options)
	})
}

func (a *app) readJoinOptions(o *joinOptions) (err error) {
	if o.URL = strings.TrimSuffix(o.URL, "/"); o.URL != "" {
		parsed, err := url.Parse(o.URL)
		if err != nil || parsed.Hostname() == "" || (o.URL != "https://"+parsed.Host && o.URL != "http://"+parsed.Host) {
			return fmt.Errorf("--url is a scheme and a host with no path, such as https://hub.example.com:8443, not %q", o.URL)
		}
	}
	if o.ServiceAccount != "" && len(validation.IsDNS1123Subdomain(o.ServiceAccount)) > 0 {
		return fmt.Errorf("--service-account takes the name of a ServiceAccount in the cluster's namespace %s, such as kustomize-controller, not %q",
			flux.Namespace, o.ServiceAccount)
	}
	o.ReplaceCA = o.hubCA != ""
	if o.ReplaceCA && o.hubCA != systemRoots {
		if o.CA, err = a.Read(o.hubCA); err != nil {
			return fmt.Errorf("reading --hub-ca: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(o.CA) || strings.Contains(string(o.CA), "PRIVATE KEY") {
			return fmt.Errorf("--hub-ca: %s must hold certificates in PEM, and no private key", o.hubCA)
		}
	}
	if o.pullSecret != "" {
		if o.DockerConfig, err = a.Read(o.pullSecret); err != nil {
			return fmt.Errorf("reading --pull-secret: %w", err)
		}
	}
	return nil
}

func (a *app) join(ctx context.Context, f ops.Fleet, clusters []fleetv1.Cluster, o joinOptions) error {
	if o.outputDir != "" {
		if err := os.MkdirAll(o.outputDir, 0o700); err != nil {
			return err
		}
	}
	deadline, warned := time.Now().Add(o.timeout), false
	var errs []error
	for i := range clusters {
		credentials, err := f.Credentials(ctx, &clusters[i], deadline)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			errs = append(errs, err)
			continue
		}
		objects, err := o.Manifests(&credentials)
		if err != nil {
			return fmt.Errorf("--pull-secret %s: %w", o.pullSecret, err)
		}
		if address, err := url.Parse(credentials.URL); err == nil && strings.Contains(address.Hostname()+".", ".svc.") && !warned {
			a.Warnf("only the hub's own pods can reach %s: for any other cluster, set delivery.url to the hub's outside address",
				display.OneLine(credentials.URL))
			warned = true
		}
		if o.outputDir == "" {
			_, err = a.Out.Write(objects)
		} else {
			err = writePrivateFile(filepath.Join(o.outputDir, clusters[i].Name+".yaml"), objects)
		}
		if err != nil {
			return err
		}
	}
	if o.outputDir != "" {
		fmt.Fprintf(a.Out, "Wrote %s to %s. Each holds its cluster's token.\n", display.Counted(len(clusters)-len(errs), "file"), o.outputDir)
	}
	return errors.Join(errs...)
}

// writePrivateFile atomically replaces a file with one that only its owner can read.
func writePrivateFile(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".tenderctl-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
