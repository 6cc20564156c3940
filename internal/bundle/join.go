package bundle

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// hostVariable is the host that a cluster joined with. The hub does not know it,
// so Flux fills it in when an index carries new credentials.
const hostVariable = "TENDER_HOST"

// Join returns the YAML that a cluster with Flux applies to join. registryLogin is
// a Docker configuration for the registry, if there is one and it needs any.
func (c Credentials) Join(registryLogin []byte) []byte {
	address, insecure := c.origin()
	host, _, _ := strings.Cut(address, "/")
	pullCA, dockerConfig := c.CA, c.dockerConfig(host)
	if c.Registry != "" {
		pullCA, dockerConfig = c.RegistryCA, cmp.Or(string(registryLogin), `{"auths":{}}`)
	}
	objects := []tree{pullSecretWith(dockerConfig), c.eventsSecret()}

	// These connection settings go on the index's OCIRepository and, through a patch, on that of every release.
	connection := tree{"insecure": insecure}
	provider := tree{"type": "generic-hmac", "address": c.EventsURL(), "secretRef": tree{"name": eventsSecret}}
	trust := func(spec tree, name string, ca []byte) {
		if len(ca) > 0 {
			objects, spec["certSecretRef"] = append(objects, secret(name, corev1.SecretTypeOpaque, caKey, string(ca))), tree{"name": name}
		}
	}
	trust(connection, pullCASecret, pullCA)
	trust(provider, eventsCASecret, c.CA)
	connected := func(spec tree) tree {
		maps.Copy(spec, connection)
		return spec
	}

	repository := fluxObject(sourceAPI, "OCIRepository", connected(tree{
		"url": "oci://" + c.IndexRepository(), "ref": tree{"tag": IndexTag},
		"interval": c.PollInterval.String(), "secretRef": tree{"name": pullSecret},
	}))
	// Flux backs off after refused polls. This annotation changes with the credentials, which makes it try them at once.
	annotate(repository, tree{"reconcile.fluxcd.io/requestedAt": digestOf([]byte(c.Password + dockerConfig + string(pullCA)))[:23]})
	releasePatch := indexPatch(sourceAPI, "OCIRepository", roleLabel+"=release", connected(tree{"url": "oci://" + c.ReleaseRepository()}))

	reporting := func(role string) tree {
		return tree{"kind": "Kustomization", "name": "*", "matchLabels": tree{roleLabel: role}}
	}
	// The Alert comes before what it reports on, so that the first events are not lost.
	objects = append(objects,
		fluxObject(notificationAPI, "Provider", provider),
		fluxObject(notificationAPI, "Alert", tree{
			"providerRef": tree{"name": RootName}, "eventSeverity": "info", "eventSources": []tree{reporting("index"), reporting("release")},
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
func (c Credentials) indexKustomization(host string, releasePatch tree) tree {
	patches := []tree{releasePatch}
	spec := tree{
		"sourceRef": tree{"kind": "OCIRepository", "name": RootName},
		"interval":  ReportInterval.String(), "retryInterval": "1m", "timeout": defaultTimeout.String(),
		"prune": true, "deletionPolicy": "Orphan",
		"postBuild": tree{"substitute": tree{hostVariable: host}},
	}
	if c.ServiceAccount != "" {
		spec["serviceAccountName"] = c.ServiceAccount
		patches = append(patches, indexPatch(kustomizeAPI, "Kustomization", roleLabel, tree{"serviceAccountName": c.ServiceAccount}))
	}
	spec["patches"] = patches
	return fluxObject(kustomizeAPI, "Kustomization", spec)
}

// indexPatch returns a patch that merges spec into the index's objects of one kind that match labelSelector.
func indexPatch(apiVersion, kind, labelSelector string, spec tree) tree {
	patch := fluxObject(apiVersion, kind, spec)
	delete(metadataOf(patch), "labels")
	return tree{"target": tree{"kind": kind, "labelSelector": labelSelector}, "patch": string(toYAML(patch))}
}

// rotation returns the Secrets with which an index replaces the cluster's token.
func (c Credentials) rotation() []tree {
	secrets := []tree{c.eventsSecret()}
	if c.Registry == "" {
		secrets = append(secrets, pullSecretWith(c.dockerConfig("${"+hostVariable+"}")))
	}
	for _, secret := range secrets {
		annotate(secret, tree{fluxSSA: "Merge", fluxPrune: "disabled"})
	}
	return secrets
}

func (c Credentials) dockerConfig(host string) string {
	auth := base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password))
	return string(encode(tree{"auths": tree{host: tree{"username": c.Username, "password": c.Password, "auth": auth}}}))
}

func (c Credentials) eventsSecret() tree {
	return secret(eventsSecret, corev1.SecretTypeOpaque, "token", c.Password)
}

func pullSecretWith(dockerConfig string) tree {
	return secret(pullSecret, corev1.SecretTypeDockerConfigJson, corev1.DockerConfigJsonKey, dockerConfig)
}

func secret(name string, secretType corev1.SecretType, key, value string) tree {
	return tree{
		"apiVersion": "v1", "kind": "Secret", "metadata": tree{"namespace": FluxNamespace, "name": name},
		"type": secretType, "stringData": tree{key: value},
	}
}

func fluxObject(apiVersion, kind string, spec tree) tree {
	return tree{
		"apiVersion": apiVersion, "kind": kind, "spec": spec,
		"metadata": tree{"namespace": FluxNamespace, "name": RootName, "labels": tree{roleLabel: "index"}},
	}
}

func metadataOf(object tree) tree {
	metadata, _ := object["metadata"].(tree)
	return metadata
}

func annotate(object, annotations tree) { metadataOf(object)["annotations"] = annotations }

func toYAML(object tree) []byte {
	text, _ := yaml.Marshal(object) // Strings, booleans and trees always encode.
	return text
}
