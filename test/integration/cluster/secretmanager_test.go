package cluster_test

import (
	"context"
	"hash/crc32"
	"net"
	"path"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tenderfleet/tender/test/harness"
)

// secretManager serves the part of Google's API that Tender uses, on loopback.
type secretManager struct {
	secretmanagerpb.UnimplementedSecretManagerServiceServer
	address string

	mu      sync.Mutex
	secrets map[string]*googleSecret
}

// googleSecret is the state of one secret, which may not exist.
type googleSecret struct {
	exists   bool
	labels   map[string]string
	versions []string
	calls    int
	// fault, if it is set, is returned from every call.
	fault error
	// write, if it is set, is called to make each change, and its error is the response.
	write func(change func()) error
}

func startSecretManager(t harness.T) *secretManager {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	s := &secretManager{address: listener.Addr().String(), secrets: map[string]*googleSecret{}}
	server := grpc.NewServer()
	secretmanagerpb.RegisterSecretManagerServiceServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return s
}

// edit changes a secret, and returns a copy.
func (s *secretManager) edit(name string, edits ...func(*googleSecret)) googleSecret {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.secrets[name] == nil {
		s.secrets[name] = &googleSecret{}
	}
	for _, edit := range edits {
		edit(s.secrets[name])
	}
	snapshot := *s.secrets[name]
	snapshot.versions = slices.Clone(snapshot.versions)
	return snapshot
}

func (s *secretManager) serve(name string, mustExist bool, answer func(*googleSecret) error) (err error) {
	s.edit(name, func(secret *googleSecret) {
		switch secret.calls++; {
		case secret.fault != nil:
			err = secret.fault
		case mustExist && !secret.exists:
			err = status.Errorf(codes.NotFound, "Secret [%s] not found.", name)
		case !mustExist && secret.exists:
			err = status.Errorf(codes.AlreadyExists, "Secret [%s] already exists.", name)
		default:
			err = answer(secret)
		}
	})
	return err
}

func (g *googleSecret) change(change func()) error {
	if g.write != nil {
		return g.write(change)
	}
	change()
	return nil
}

func (s *secretManager) CreateSecret(_ context.Context, r *secretmanagerpb.CreateSecretRequest) (*secretmanagerpb.Secret, error) {
	if r.GetSecret().GetReplication() == nil {
		return nil, status.Error(codes.InvalidArgument, "Secret must have a replication policy.")
	}
	return r.GetSecret(), s.serve(r.GetParent()+"/secrets/"+r.GetSecretId(), false, func(secret *googleSecret) error {
		return secret.change(func() { secret.exists, secret.labels = true, r.GetSecret().GetLabels() })
	})
}

func (s *secretManager) GetSecret(_ context.Context, r *secretmanagerpb.GetSecretRequest) (*secretmanagerpb.Secret, error) {
	answer := &secretmanagerpb.Secret{Name: r.GetName()}
	return answer, s.serve(r.GetName(), true, func(secret *googleSecret) error {
		answer.Labels = secret.labels
		return nil
	})
}

func (s *secretManager) DeleteSecret(_ context.Context, r *secretmanagerpb.DeleteSecretRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.serve(r.GetName(), true, func(secret *googleSecret) error {
		return secret.change(func() { secret.exists, secret.versions = false, nil })
	})
}

func (s *secretManager) AddSecretVersion(_ context.Context, r *secretmanagerpb.AddSecretVersionRequest) (*secretmanagerpb.SecretVersion, error) {
	data := r.GetPayload().GetData()
	if int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))) != r.GetPayload().GetDataCrc32C() {
		return nil, status.Error(codes.InvalidArgument, "Checksum mismatch.")
	}
	return &secretmanagerpb.SecretVersion{}, s.serve(r.GetParent(), true, func(secret *googleSecret) error {
		return secret.change(func() { secret.versions = append(secret.versions, string(data)) })
	})
}

func (s *secretManager) AccessSecretVersion(
	_ context.Context, r *secretmanagerpb.AccessSecretVersionRequest,
) (*secretmanagerpb.AccessSecretVersionResponse, error) {
	answer := &secretmanagerpb.AccessSecretVersionResponse{}
	name, _, _ := strings.Cut(r.GetName(), "/versions/")
	return answer, s.serve(name, true, func(secret *googleSecret) error {
		if path.Base(r.GetName()) != "latest" || len(secret.versions) == 0 {
			return status.Errorf(codes.NotFound, "Secret [%s] not found or has no versions.", name)
		}
		answer.Payload = &secretmanagerpb.SecretPayload{Data: []byte(secret.versions[len(secret.versions)-1])}
		return nil
	})
}
