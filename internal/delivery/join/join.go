package join

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// hostVariable is the host that a cluster joined with. The hub does not know it,
// so Flux fills it in when an index carries new credentials.
const hostVariable = "TENDER_HOST"

// Manifests returns the YAML that a cluster with Flux applies to join. registryLogin is
// a Docker configuration for the registry, if there is one and it needs any.
func (c Credentials) Manifests(registryLogin []byte) []byte {
	address, insecure := c.origin()
	host, _, _ := strings.Cut(address, "/")
	pullCA, dockerConfig := c.CA, c.dockerConfig(host)
	if c.Registry != "" {
		pullCA, dockerConfig = c.RegistryCA, cmp.Or(string(registryLogin), `{"auths":{}}`)
	}
	objects := []manifest.Fields{pullSecretWith(dockerConfig), c.eventsSecret()}

	// These connection settings go on the index's OCIRepository and, through a patch, on that of every release.
	connection := manifest.Fields{"insecure": insecure}
	provider := manifest.Fields{"type": "generic-hmac", "address": c.EventsURL(), "secretRef": manifest.Fields{"name": flux.EventsSecret}}
	addCA := func(spec manifest.Fields, name string, ca []byte) {
		if len(ca) > 0 {
			objects, spec["certSecretRef"] = append(objects, secret(name, corev1.SecretTypeOpaque, caKey, string(ca))), manifest.Fields{"name": name}
		}
	}
	addCA(connection, flux.PullCASecret, pullCA)
	addCA(provider, flux.EventsCASecret, c.CA)
	withConnection := func(spec manifest.Fields) manifest.Fields {
		maps.Copy(spec, connection)
		return spec
	}

	repository := fluxObject(flux.SourceAPI, "OCIRepository", withConnection(manifest.Fields{
		"url": "oci://" + c.IndexRepository(), "ref": manifest.Fields{"tag": flux.IndexTag},
		"interval": c.PollInterval.String(), "secretRef": manifest.Fields{"name": flux.PullSecret},
	}))
	// Flux backs off after refused polls. This annotation changes with the credentials, which makes it try them at once.
	sum := sha256.Sum256([]byte(c.Password + dockerConfig + string(pullCA)))
	annotate(repository, manifest.Fields{"reconcile.fluxcd.io/requestedAt": fmt.Sprintf("sha256:%x", sum[:8])})
	releaseSpec := withConnection(manifest.Fields{"url": "oci://" + c.ReleaseRepository()})
	releasePatch := indexPatch(flux.SourceAPI, "OCIRepository", flux.RoleLabel+"=release", releaseSpec)

	eventSource := func(role string) manifest.Fields {
		return manifest.Fields{"kind": "Kustomization", "name": "*", "matchLabels": manifest.Fields{flux.RoleLabel: role}}
	}
	// The Alert comes before what it reports on, so that the first events are not lost.
	objects = append(objects,
		fluxObject(flux.NotificationAPI, "Provider", provider),
		fluxObject(flux.NotificationAPI, "Alert", manifest.Fields{
			"providerRef": manifest.Fields{"name": flux.RootName}, "eventSeverity": "info",
			"eventSources": []manifest.Fields{eventSource("index"), eventSource("release")},
		}),
		repository,
		c.indexKustomization(host, releasePatch),
	)

	var text bytes.Buffer
	for _, object := range objects {
		text.WriteString("---\n")
		text.Write(toYAML(object))
	}
	return text.Bytes()
}

// indexKustomization returns the Kustomization that applies the index. Its patches give the
// index's objects the settings that were chosen at the join, which the hub does not know.
func (c Credentials) indexKustomization(host string, releasePatch manifest.Fields) manifest.Fields {
	patches := []manifest.Fields{releasePatch}
	spec := manifest.Fields{
		"sourceRef": manifest.Fields{"kind": "OCIRepository", "name": flux.RootName},
		"interval":  flux.ReportInterval.String(), "retryInterval": "1m", "timeout": flux.DefaultTimeout.String(),
		"prune": true, "deletionPolicy": "Orphan",
		"postBuild": manifest.Fields{"substitute": manifest.Fields{hostVariable: host}},
	}
	if c.ServiceAccount != "" {
		spec["serviceAccountName"] = c.ServiceAccount
		patches = append(patches, indexPatch(flux.KustomizeAPI, "Kustomization", flux.RoleLabel, manifest.Fields{"serviceAccountName": c.ServiceAccount}))
	}
	spec["patches"] = patches
	return fluxObject(flux.KustomizeAPI, "Kustomization", spec)
}

// indexPatch returns a patch that merges spec into the index's objects of one kind that match labelSelector.
func indexPatch(apiVersion, kind, labelSelector string, spec manifest.Fields) manifest.Fields {
	patch := fluxObject(apiVersion, kind, spec)
	delete(manifest.MetadataOf(patch), "labels")
	return manifest.Fields{"target": manifest.Fields{"kind": kind, "labelSelector": labelSelector}, "patch": string(toYAML(patch))}
}

// RotationSecrets returns the Secrets with which an index replaces the cluster's token.
func (c Credentials) RotationSecrets() []manifest.Fields {
	secrets := []manifest.Fields{c.eventsSecret()}
	if c.Registry == "" {
		secrets = append(secrets, pullSecretWith(c.dockerConfig("${"+hostVariable+"}")))
	}
	for _, secret := range secrets {
		annotate(secret, manifest.Fields{flux.SSAAnnotation: "Merge", flux.PruneAnnotation: "disabled"})
	}
	return secrets
}

func (c Credentials) dockerConfig(host string) string {
	auth := base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password))
	login := manifest.Fields{"username": c.Username, "password": c.Password, "auth": auth}
	return string(manifest.Encode(manifest.Fields{"auths": manifest.Fields{host: login}}))
}

func (c Credentials) eventsSecret() manifest.Fields {
	return secret(flux.EventsSecret, corev1.SecretTypeOpaque, "token", c.Password)
}

func pullSecretWith(dockerConfig string) manifest.Fields {
	return secret(flux.PullSecret, corev1.SecretTypeDockerConfigJson, corev1.DockerConfigJsonKey, dockerConfig)
}

func secret(name string, secretType corev1.SecretType, key, value string) manifest.Fields {
	return manifest.Fields{
		"apiVersion": "v1", "kind": "Secret", "metadata": manifest.Fields{"namespace": flux.Namespace, "name": name},
		"type": secretType, "stringData": manifest.Fields{key: value},
	}
}

func fluxObject(apiVersion, kind string, spec manifest.Fields) manifest.Fields {
	return manifest.Fields{
		"apiVersion": apiVersion, "kind": kind, "spec": spec,
		"metadata": manifest.Fields{"namespace": flux.Namespace, "name": flux.RootName, "labels": manifest.Fields{flux.RoleLabel: "index"}},
	}
}

func annotate(object, annotations manifest.Fields) {
	manifest.MetadataOf(object)["annotations"] = annotations
}

func toYAML(object manifest.Fields) []byte {
	text, _ := yaml.Marshal(object) // Strings, booleans and trees always encode.
	return text
}
