package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/registry/dockerconfig"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// systemRoots is the value of --hub-ca that selects the root certificates of Flux's image instead of a file.
const systemRoots = "system"

type joinOptions struct {
	url, hubCA, pullSecret, outputDir string
	serviceAccount                    string
	timeout                           time.Duration

	// ca and dockerConfig are the contents of hubCA and pullSecret.
	ca, dockerConfig []byte
}

func (a *app) joinCommand() *cobra.Command {
	var (
		choice  clusterChoice
		options joinOptions
	)
	cmd := &cobra.Command{
		Use:   "join (NAME... | --selector S | --all)",
		Short: "Print the objects that a cluster applies to join the hub",
		Long: `Print the objects that make a cluster's Flux pull from the hub and report back. They contain the cluster's token.

Apply them to the cluster after "flux install". Applying them again is harmless. For more than one cluster,
use --output-dir, which writes one file for each.`,
		Example: `  tenderctl cluster join -n stores store-0042 | kubectl --context store-0042 apply -f -
  tenderctl cluster join -n stores --selector region=emea --output-dir join/`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) != 1 && options.outputDir == "" {
				return errors.New("each cluster must get only its own token: name one Cluster, or add --output-dir for a file each")
			}
			if err := a.readJoinOptions(&options); err != nil {
				return err
			}
			f, clusters, err := a.chosenClusters(cmd.Context(), choice, names)
			if err != nil {
				return err
			}
			return a.join(cmd.Context(), f, clusters, options)
		},
	}
	a.addClusterChoice(cmd, &choice)
	flags := cmd.Flags()
	flags.StringVar(&options.url, "url", "",
		"An address of the hub to use instead of delivery.url; add its name to delivery.extraHostnames, so that the certificate covers it")
	flags.StringVar(&options.hubCA, "hub-ca", "",
		`A PEM file with the CA that verifies the hub, or "`+systemRoots+`" for the public CAs; needed if a proxy presents its own certificate`)
	flags.StringVar(&options.pullSecret, "pull-secret", "", "A Docker config.json with the login for delivery.registry; its other logins are left out")
	flags.StringVar(&options.serviceAccount, "service-account", "",
		"The ServiceAccount in "+flux.Namespace+" that Flux applies everything as; needed where Flux runs with --default-service-account")
	flags.StringVar(&options.outputDir, "output-dir", "", "Write NAME.yaml for each cluster into this folder")
	flags.DurationVar(&options.timeout, "timeout", 30*time.Second, "How long to wait for the hub to issue credentials")
	_ = cmd.MarkFlagDirname("output-dir")
	return cmd
}

func (a *app) readJoinOptions(o *joinOptions) (err error) {
	if o.url = strings.TrimSuffix(o.url, "/"); o.url != "" {
		parsed, err := url.Parse(o.url)
		if err != nil || parsed.Hostname() == "" || (o.url != "https://"+parsed.Host && o.url != "http://"+parsed.Host) {
			return fmt.Errorf("--url is a scheme and a host with no path, such as https://hub.example.com:8443, not %q", o.url)
		}
	}
	if o.serviceAccount != "" && len(validation.IsDNS1123Subdomain(o.serviceAccount)) > 0 {
		return fmt.Errorf("--service-account takes the name of a ServiceAccount in the cluster's namespace %s, such as kustomize-controller, not %q",
			flux.Namespace, o.serviceAccount)
	}
	if o.hubCA != "" && o.hubCA != systemRoots {
		if o.ca, err = a.read(o.hubCA); err != nil {
			return fmt.Errorf("reading --hub-ca: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(o.ca) || strings.Contains(string(o.ca), "PRIVATE KEY") {
			return fmt.Errorf("--hub-ca: %s must hold certificates in PEM, and no private key", o.hubCA)
		}
	}
	if o.pullSecret != "" {
		if o.dockerConfig, err = a.read(o.pullSecret); err != nil {
			return fmt.Errorf("reading --pull-secret: %w", err)
		}
	}
	return nil
}

func (a *app) join(ctx context.Context, f fleet, clusters []fleetv1.Cluster, o joinOptions) error {
	if o.outputDir != "" {
		if err := os.MkdirAll(o.outputDir, 0o700); err != nil {
			return err
		}
	}
	deadline, warned := time.Now().Add(o.timeout), false
	var errs []error
	for i := range clusters {
		credentials, err := f.credentials(ctx, &clusters[i], deadline)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			errs = append(errs, err)
			continue
		}
		objects, err := o.objects(&credentials)
		if err != nil {
			return err
		}
		if address, err := url.Parse(credentials.URL); err == nil && strings.Contains(address.Hostname()+".", ".svc.") && !warned {
			a.warnf("only the hub's own pods can reach %s: for any other cluster, set delivery.url to the hub's outside address", oneLine(credentials.URL))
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
		fmt.Fprintf(a.Out, "Wrote %s to %s. Each holds its cluster's token.\n", counted(len(clusters)-len(errs), "file"), o.outputDir)
	}
	return errors.Join(errs...)
}

// objects changes credentials as the flags ask, and returns what a cluster applies to use them.
func (o joinOptions) objects(credentials *join.Credentials) ([]byte, error) {
	credentials.ServiceAccount = o.serviceAccount
	if o.url != "" {
		credentials.URL = o.url
	}
	if o.hubCA != "" || strings.HasPrefix(credentials.URL, "http://") {
		credentials.CA = o.ca
	}
	if o.pullSecret == "" {
		return credentials.Manifests(nil), nil
	}
	if credentials.Registry == "" {
		return nil, errors.New("--pull-secret is for a registry, and this hub serves its clusters itself: leave it out, or set delivery.registry")
	}
	login, err := registryLogin(o.dockerConfig, credentials.Registry)
	if err != nil {
		return nil, fmt.Errorf("--pull-secret %s: %w", o.pullSecret, err)
	}
	return credentials.Manifests(login), nil
}

// credentials waits until the hub has issued credentials with the Cluster's current token, and returns them.
func (f fleet) credentials(ctx context.Context, cluster *fleetv1.Cluster, deadline time.Time) (credentials join.Credentials, err error) {
	err = wait.PollUntilContextCancel(ctx, followInterval, true, func(ctx context.Context) (bool, error) {
		var secret corev1.Secret
		if err := f.Get(ctx, f.key(fleetv1.DeliverySecretName(cluster.Name)), &secret); err == nil {
			owner := metav1.GetControllerOfNoCopy(&secret)
			ofEarlierCluster := owner != nil && owner.UID != cluster.UID
			credentials, err = join.ReadCredentials(&secret)
			if err != nil || !ofEarlierCluster && credentials.Generation >= cluster.Spec.Token.Generation {
				return true, err
			}
		} else if !apierrors.IsNotFound(err) {
			return true, err
		}
		if time.Now().Before(deadline) {
			return false, nil
		}
		_ = f.Get(ctx, f.key(cluster.Name), cluster) // An older status is still better than none.
		why := cmp.Or(view.FirstMessage(cluster.Status.Conditions, metav1.ConditionFalse, fleetv1.PublishedCondition),
			"check with `tenderctl config status` that the manager runs, with the delivery controller on and this Cluster in its cache settings")
		return true, fmt.Errorf("the hub has issued no credentials for %s: %s", cluster.Name, why)
	})
	return credentials, err
}

// registryLogin reduces a Docker configuration to the login for one repository. A person's
// own file has other logins too, which must not be copied to the clusters.
func registryLogin(dockerConfig []byte, repository string) ([]byte, error) {
	var config dockerconfig.Config
	text, err := yamltext.Normalize(dockerConfig)
	if err == nil {
		config, err = dockerconfig.Parse([]byte(text))
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a Docker config.json: %w", err)
	}
	// Clusters get passwords only, as the tokens that `docker login` stores expire.
	maps.DeleteFunc(config.Logins, func(_ string, login authn.AuthConfig) bool { return login.Password == "" })
	if config = config.Only(repository); len(config.Logins) == 0 {
		host, _, _ := strings.Cut(repository, "/")
		return nil, fmt.Errorf("it has no user and password for %s, and Flux cannot ask a credential helper: "+
			"write one with `DOCKER_CONFIG=folder crane auth login %s`", repository, host)
	}
	return json.Marshal(config)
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
