package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/registry/dockerconfig"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// JoinOptions change what the hub has issued for a cluster.
type JoinOptions struct {
	// URL is another address of the hub, and ServiceAccount the one that Flux applies everything as.
	URL, ServiceAccount string
	// CA verifies the hub if ReplaceCA is set. If it is empty, the public CAs do.
	CA        []byte
	ReplaceCA bool
	// DockerConfig, unless it is nil, has the login for the registry.
	DockerConfig []byte
}

// Manifests changes credentials as the options ask, and returns what a cluster applies to use them. Only a DockerConfig can fail it.
func (o JoinOptions) Manifests(credentials *join.Credentials) ([]byte, error) {
	credentials.ServiceAccount = o.ServiceAccount
	credentials.URL = cmp.Or(o.URL, credentials.URL)
	if o.ReplaceCA || strings.HasPrefix(credentials.URL, "http://") {
		credentials.CA = o.CA
	}
	if o.DockerConfig == nil {
		return credentials.Manifests(nil), nil
	}
	if credentials.Registry == "" {
		return nil, errors.New("it is for a registry, and this hub serves its clusters itself: leave it out, or set delivery.registry")
	}
	login, err := registryLogin(o.DockerConfig, credentials.Registry)
	if err != nil {
		return nil, err
	}
	return credentials.Manifests(login), nil
}

// Credentials waits until the hub has issued credentials with the Cluster's current token, and returns them.
func (f Fleet) Credentials(ctx context.Context, cluster *fleetv1.Cluster, deadline time.Time) (credentials join.Credentials, err error) {
	err = wait.PollUntilContextCancel(ctx, followInterval, true, func(ctx context.Context) (bool, error) {
		var secret corev1.Secret
		if err := f.Get(ctx, f.Key(fleetv1.DeliverySecretName(cluster.Name)), &secret); err == nil {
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
		_ = f.Get(ctx, f.Key(cluster.Name), cluster) // An older status is still better than none.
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
