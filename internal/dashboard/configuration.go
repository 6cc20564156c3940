package dashboard

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/config/preview"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/manifests"
)

type configurationView struct {
	Namespace string `json:"namespace"`
	// Notices say which of the manager's ConfigMaps cannot be read.
	Notices []string `json:"notices"`
	// Missing says that the configuration's ConfigMap does not exist. Warnings are about one that does.
	Missing  bool     `json:"missing"`
	Warnings []string `json:"warnings,omitempty"`
	// LogLevels describe the log levels that are raised for a while.
	LogLevels []string     `json:"logLevels,omitempty"`
	Replicas  []replicaRow `json:"replicas"`
	// Unapplied is the diff from the text that came into force last to the one in the ConfigMap. It is empty if they are the same.
	Unapplied string `json:"unapplied,omitempty"`
	// History is newest first.
	History []configRevision `json:"history"`
}

type replicaRow struct {
	configstatus.Replica
	// Stale says that the replica has not read the ConfigMap's text yet.
	Stale bool `json:"stale"`
	// InForce is the configuration that it runs on, with every field written out.
	InForce string `json:"inForce"`
}

type configRevision struct {
	history.Revision
	InForce bool `json:"inForce"`
	// Diff is from the revision that was in force before it.
	Diff string `json:"diff,omitempty"`
}

func (s *server) configurationPage(request) (*configurationView, error) {
	v := &configurationView{Namespace: s.ManagerNamespace, Notices: []string{}, Replicas: []replicaRow{}, History: []configRevision{}}
	configMaps := map[string]*corev1.ConfigMap{}
	for name, watch := range s.configMaps {
		if watch.loading() {
			return nil, errLoading
		}
		if notice := watch.notice(); notice != "" {
			v.Notices = append(v.Notices, notice)
		}
		configMaps[name] = cmp.Or(watch.Get(name), &corev1.ConfigMap{})
	}
	slices.Sort(v.Notices)
	v.Missing = configMaps[manifests.ConfigMap].Name == "" && s.configMaps[manifests.ConfigMap].notice() == ""
	v.describe(configMaps)
	return v, nil
}

// describe fills the view in from the manager's ConfigMaps, by name. It hides every credential.
func (v *configurationView) describe(configMaps map[string]*corev1.ConfigMap) {
	v.Warnings = preview.StrayKeys(configMaps[manifests.ConfigMap])
	raises, err := configstatus.Raises(configMaps[manifests.ConfigMap], time.Now())
	if err != nil {
		v.Warnings = append(v.Warnings, err.Error())
	}
	for _, raise := range raises {
		v.LogLevels = append(v.LogLevels, raise.String())
	}

	text, hasText := configstatus.Text(configMaps[manifests.ConfigMap])
	status := configstatus.Of(configMaps[configstatus.ConfigMap])
	for _, replica := range status.Replicas() {
		replica.Admitted = nil
		v.Replicas = append(v.Replicas, replicaRow{replica, hasText && replica.File != configstatus.Digest(text), config.Mask(status.InForce(replica.Release))})
	}

	revisions, _ := history.Of(configMaps[history.ConfigMap]).Revisions()
	for i, revision := range revisions {
		revisions[i] = revision.Masked()
	}
	inForce, recorded := history.LastInForce(revisions)
	if recorded && hasText && inForce.File != configstatus.Digest(text) {
		edited := config.Mask(configstatus.DecodedText(configMaps[manifests.ConfigMap], manifests.ConfigKey))
		v.Unapplied = cmp.Or(diff.Unified(manifests.ConfigKey, inForce.Text, edited), "Only a hidden credential differs.\n")
	}
	before := ""
	for _, revision := range revisions {
		row := configRevision{Revision: revision, InForce: revision.Number == inForce.Number}
		if row.Text = ""; before != "" && revision.Text != "" {
			row.Diff = diff.Unified(manifests.ConfigKey, before, revision.Text)
		}
		if v.History = append(v.History, row); revision.Undone == "" {
			before = revision.Text
		}
	}
	slices.Reverse(v.History)
}
