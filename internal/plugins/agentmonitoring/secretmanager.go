package agentmonitoring

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"

	secretmanager "cloud.google.com/go/secretmanager/apiv1"
	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// This label marks the secrets that Tender created.
const (
	managedByLabel = "managed-by"
	managedBy      = "tender"
)

// googleSecretManager keeps secrets outside the hub. A name is projects/PROJECT/secrets/ID.
// It connects on first use, so that a hub that never stores a key never looks for Google's credentials.
type googleSecretManager struct {
	endpoint string

	mu     sync.Mutex
	client *secretmanager.Client
}

func (g *googleSecretManager) connect(ctx context.Context) (*secretmanager.Client, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.client != nil || ctx.Err() != nil {
		return g.client, ctx.Err()
	}
	transport := option.WithEndpoint(g.endpoint)
	if address, plaintext := strings.CutPrefix(g.endpoint, plaintextPrefix); plaintext {
		// Given a connection, Google's client looks for no credentials.
		conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
		if err != nil {
			return nil, fmt.Errorf("connecting to %s: %w", g.endpoint, err)
		}
		transport = option.WithGRPCConn(conn)
	}
	client, err := secretmanager.NewClient(context.WithoutCancel(ctx), transport)
	if err != nil {
		return nil, fmt.Errorf("connecting to Secret Manager, for which the manager needs Google credentials, such as Workload Identity: %w", err)
	}
	// The client would retry an outage until the plugin timed out, and so hide the cause. The controller retries.
	client.CallOptions.AccessSecretVersion = nil
	g.client = client
	return client, nil
}

// Store makes payload the secret's newest version, unless it already is.
func (g *googleSecretManager) Store(ctx context.Context, name string, payload []byte) error {
	client, err := g.connect(ctx)
	if err != nil {
		return err
	}
	parent, id, _ := strings.Cut(name, "/secrets/")
	_, err = client.CreateSecret(ctx, &secretmanagerpb.CreateSecretRequest{Parent: parent, SecretId: id, Secret: &secretmanagerpb.Secret{
		Labels:      map[string]string{managedByLabel: managedBy},
		Replication: &secretmanagerpb.Replication{Replication: &secretmanagerpb.Replication_Automatic_{Automatic: &secretmanagerpb.Replication_Automatic{}}},
	}})
	if status.Code(err) == codes.AlreadyExists {
		if stored, err := isLatestVersion(ctx, client, name, payload); stored || err != nil {
			return err
		}
	} else if err != nil {
		return describeError("creating", name, err)
	}
	checksum := int64(crc32.Checksum(payload, crc32.MakeTable(crc32.Castagnoli)))
	_, err = client.AddSecretVersion(ctx, &secretmanagerpb.AddSecretVersionRequest{
		Parent: name, Payload: &secretmanagerpb.SecretPayload{Data: payload, DataCrc32C: &checksum},
	})
	return describeError("adding a version to", name, err)
}

// isLatestVersion reports whether a secret's newest version is payload, and fails if the secret is not ours.
func isLatestVersion(ctx context.Context, client *secretmanager.Client, name string, payload []byte) (bool, error) {
	secret, err := client.GetSecret(ctx, &secretmanagerpb.GetSecretRequest{Name: name})
	if err != nil {
		return false, describeError("reading", name, err)
	}
	if secret.GetLabels()[managedByLabel] != managedBy {
		return false, fmt.Errorf("%s exists and is not Tender's, so it is left alone: delete it, or label it %s=%s", name, managedByLabel, managedBy)
	}
	latest, err := client.AccessSecretVersion(ctx, &secretmanagerpb.AccessSecretVersionRequest{Name: name + "/versions/latest"})
	// Google returns FailedPrecondition for a version that is disabled or destroyed.
	if code := status.Code(err); code == codes.NotFound || code == codes.FailedPrecondition {
		return false, nil
	}
	return bytes.Equal(latest.GetPayload().GetData(), payload), describeError("reading the newest version of", name, err)
}

// Delete removes a secret that Store created, with all its versions.
func (g *googleSecretManager) Delete(ctx context.Context, name string) error {
	client, err := g.connect(ctx)
	if err != nil {
		return err
	}
	secret, err := client.GetSecret(ctx, &secretmanagerpb.GetSecretRequest{Name: name})
	if err == nil && secret.GetLabels()[managedByLabel] == managedBy {
		err = client.DeleteSecret(ctx, &secretmanagerpb.DeleteSecretRequest{Name: name, Etag: secret.GetEtag()})
	}
	if status.Code(err) == codes.NotFound {
		return nil
	}
	return describeError("deleting", name, err)
}

func (g *googleSecretManager) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.client == nil {
		return nil
	}
	return g.client.Close()
}

// describeError adds advice to an error from Google. It leaves out the error's details, which differ from call to call and would rewrite the status each time.
func describeError(doing, name string, err error) error {
	if err == nil {
		return nil
	}
	answer, advice := status.Convert(err), ""
	switch answer.Code() {
	case codes.PermissionDenied, codes.Unauthenticated:
		advice = "; enable the Secret Manager API, and give the manager's Google identity roles/secretmanager.admin in that project"
	case codes.Unavailable:
		advice = "; Tender keeps trying"
	}
	return fmt.Errorf("%s %s: %s: %s%s", doing, name, answer.Code(), answer.Message(), advice)
}
