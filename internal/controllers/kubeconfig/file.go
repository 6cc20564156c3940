package kubeconfig

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tenderfleet/tender/internal/pki"
)

// The client certificate has the same subject as those that Cluster API and kubeadm issue.
const (
	adminUser  = "kubernetes-admin"
	adminGroup = "system:masters"
)

// kubeconfigSpec is everything that a kubeconfig is generated from.
type kubeconfigSpec struct {
	cluster, server string
	// serverCA is in PEM.
	serverCA []byte
	// issuer signs the client certificate. It is nil for GKE, whose users authenticate with Google's exec plugin.
	issuer   *pki.KeyPair
	validity time.Duration
}

// generate returns a kubeconfig with a new key.
func (spec kubeconfigSpec) generate(now time.Time) ([]byte, *credentials, error) {
	user, issued := &clientcmdapi.AuthInfo{}, &credentials{server: spec.server, serverCA: spec.serverCA}
	if spec.issuer == nil {
		user.Exec = &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", Command: "gke-gcloud-auth-plugin",
			InstallHint:        "Install it with: gcloud components install gke-gcloud-auth-plugin",
			ProvideClusterInfo: true, InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
		}
	} else {
		pair, err := spec.issuer.IssueClient(adminUser, []string{adminGroup}, now, spec.validity)
		if err != nil {
			return nil, nil, err
		}
		user.ClientCertificateData, user.ClientKeyData, issued.client = pair.CertPEM, pair.KeyPEM, pair.Cert
		// An API server that trusts only the root needs the intermediates from the client.
		if !bytes.Equal(spec.issuer.Cert.RawIssuer, spec.issuer.Cert.RawSubject) {
			user.ClientCertificateData = append(user.ClientCertificateData, spec.issuer.CertPEM...)
		}
	}
	userName := spec.cluster + "-admin"
	contextName := userName + "@" + spec.cluster
	file, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{spec.cluster: {Server: spec.server, CertificateAuthorityData: spec.serverCA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{userName: user},
		Contexts:       map[string]*clientcmdapi.Context{contextName: {Cluster: spec.cluster, AuthInfo: userName}},
		CurrentContext: contextName,
	})
	var caErr error
	issued.serverCAExpiry, caErr = bundleExpiry(spec.serverCA)
	if err := errors.Join(err, caErr); err != nil {
		return nil, nil, fmt.Errorf("writing a kubeconfig: %w", err)
	}
	return file, issued, nil
}

// cause says why a kubeconfig is generated. It is also a label of the metric.
type cause string

const (
	causeAbsent    cause = "absent"
	causeDamaged   cause = "damaged"
	causeEndpoint  cause = "endpoint"
	causeAuthority cause = "authority"
	causeHalfLife  cause = "half-life"
)

func (c cause) explain() string {
	return map[cause]string{
		causeAbsent:    "it was missing",
		causeDamaged:   "it was edited and no longer worked",
		causeEndpoint:  "it had another endpoint",
		causeAuthority: "it had another certificate authority",
		causeHalfLife:  "its certificate had passed half its life",
	}[c]
}

// outdated returns why a generated kubeconfig must be replaced, or nothing if it is current.
func (spec kubeconfigSpec) outdated(current *credentials, now time.Time) cause {
	switch {
	case current == nil || (current.client == nil) != (spec.issuer == nil):
		return causeDamaged
	case current.server != spec.server:
		return causeEndpoint
	case !bytes.Equal(current.serverCA, spec.serverCA) || current.client != nil && !issuedBy(current.client, spec.issuer.Cert):
		return causeAuthority
	case current.client != nil && !now.Before(spec.renewAt(current.client)):
		return causeHalfLife
	}
	return ""
}

func issuedBy(client, authority *x509.Certificate) bool {
	return bytes.Equal(client.RawIssuer, authority.RawSubject) &&
		authority.CheckSignature(client.SignatureAlgorithm, client.RawTBSCertificate, client.Signature) == nil
}

// renewAt returns the middle of a certificate's life, or an earlier time if the validity has been lowered since it was issued.
func (spec kubeconfigSpec) renewAt(client *x509.Certificate) time.Time {
	halfLife := pki.HalfLife(client)
	half := client.NotAfter.Sub(halfLife)
	return halfLife.Add(min(0, spec.validity/2-half))
}
