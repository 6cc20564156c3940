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

// The client certificate's subject, which is Cluster API's and kubeadm's.
const (
	adminUser  = "kubernetes-admin"
	adminGroup = "system:masters"
)

// recipe is everything that a kubeconfig is generated from.
type recipe struct {
	cluster, server string
	// serverCA is in PEM.
	serverCA []byte
	// issuer signs the client certificate. It is nil for GKE, whose users run Google's program instead.
	issuer   *pki.KeyPair
	validity time.Duration
}

// generate returns a kubeconfig with a new key.
func (r recipe) generate(now time.Time) ([]byte, *credentials, error) {
	user, made := &clientcmdapi.AuthInfo{}, &credentials{server: r.server, serverCA: r.serverCA}
	if r.issuer == nil {
		user.Exec = &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", Command: "gke-gcloud-auth-plugin",
			InstallHint:        "Install it with: gcloud components install gke-gcloud-auth-plugin",
			ProvideClusterInfo: true, InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
		}
	} else {
		pair, err := r.issuer.IssueClient(adminUser, []string{adminGroup}, now, r.validity)
		if err != nil {
			return nil, nil, err
		}
		user.ClientCertificateData, user.ClientKeyData, made.client = pair.CertPEM, pair.KeyPEM, pair.Cert
		// An API server that trusts only the root needs the intermediates from the client.
		if !bytes.Equal(r.issuer.Cert.RawIssuer, r.issuer.Cert.RawSubject) {
			user.ClientCertificateData = append(user.ClientCertificateData, r.issuer.CertPEM...)
		}
	}
	userName := r.cluster + "-admin"
	contextName := userName + "@" + r.cluster
	file, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{r.cluster: {Server: r.server, CertificateAuthorityData: r.serverCA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{userName: user},
		Contexts:       map[string]*clientcmdapi.Context{contextName: {Cluster: r.cluster, AuthInfo: userName}},
		CurrentContext: contextName,
	})
	var caErr error
	made.serverCAExpiry, caErr = bundleExpiry(r.serverCA)
	if err := errors.Join(err, caErr); err != nil {
		return nil, nil, fmt.Errorf("writing a kubeconfig: %w", err)
	}
	return file, made, nil
}

// cause is why a kubeconfig is generated, and the label of its metric.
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

// outdated says why a kubeconfig of ours must be replaced, if it must.
func (r recipe) outdated(has *credentials, now time.Time) cause {
	switch {
	case has == nil || (has.client == nil) != (r.issuer == nil):
		return causeDamaged
	case has.server != r.server:
		return causeEndpoint
	case !bytes.Equal(has.serverCA, r.serverCA) || has.client != nil && !issuedBy(has.client, r.issuer.Cert):
		return causeAuthority
	case has.client != nil && !now.Before(r.renewAt(has.client)):
		return causeHalfLife
	}
	return ""
}

func issuedBy(client, authority *x509.Certificate) bool {
	return bytes.Equal(client.RawIssuer, authority.RawSubject) &&
		authority.CheckSignature(client.SignatureAlgorithm, client.RawTBSCertificate, client.Signature) == nil
}

// renewAt is a certificate's half life, or sooner if the validity has been lowered since it was issued.
func (r recipe) renewAt(client *x509.Certificate) time.Time {
	halfLife := pki.HalfLife(client)
	half := client.NotAfter.Sub(halfLife)
	return halfLife.Add(min(0, r.validity/2-half))
}
