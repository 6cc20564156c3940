package config

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

// liveConfig is the configuration's ConfigMap, with the replicas' reports about it.
type liveConfig struct {
	configMap *corev1.ConfigMap
	// text is the configuration in UTF-8. digest identifies the bytes that the replicas mount, which may be UTF-16.
	text, digest string
	status       configstatus.Status
}

// fetchLiveConfig connects to the hub and reads the configuration once.
func (a *app) fetchLiveConfig(ctx context.Context) (client.Client, *liveConfig, error) {
	hub, err := a.Client()
	if err != nil {
		return nil, nil, err
	}
	live, err := a.readLiveConfig(ctx, hub)
	return hub, live, err
}

func (a *app) readLiveConfig(ctx context.Context, hub client.Reader) (*liveConfig, error) {
	configMap, err := configstatus.Get(ctx, hub, a.ManagerNamespace(), manifests.ConfigMap)
	if err != nil {
		return nil, err
	}
	if configMap.ResourceVersion == "" {
		return nil, fmt.Errorf("there is no ConfigMap %s: name Tender's namespace with --namespace, "+
			"or run `tenderctl init`, which installs Tender or restores its last good configuration", client.ObjectKeyFromObject(configMap))
	}
	status, err := configstatus.Get(ctx, hub, configMap.Namespace, configstatus.ConfigMap)
	if err != nil {
		return nil, err
	}
	text := configstatus.DecodedText(configMap, manifests.ConfigKey)
	return &liveConfig{configMap: configMap, text: text, digest: configstatus.FileDigest(configMap), status: configstatus.Of(status)}, nil
}

func (a *app) configViewCommand() *cobra.Command {
	var written bool
	cmd := &cobra.Command{
		Use:   "view",
		Short: "Print the configuration in force",
		Long: "Print the configuration that the leader's controllers run on, with every field written out and credentials hidden.\n" +
			"It differs from the ConfigMap while an edit is rejected or undone, or waits for a restart.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, live, err := a.fetchLiveConfig(cmd.Context())
			if err != nil {
				return err
			}
			text := live.text
			if !written {
				text = config.Mask(a.configInForce(live))
			}
			_, err = fmt.Fprint(a.Out, text)
			return err
		},
	}
	cmd.Flags().BoolVar(&written, "as-written", false, "Print the ConfigMap's text instead, with its comments and credentials")
	return cmd
}

// configInForce returns the configuration that the leader runs on, and warns if the ConfigMap differs.
func (a *app) configInForce(live *liveConfig) string {
	text := live.leaderText()
	if text == "" {
		a.Warnf("no leader is running its controllers, so this is the ConfigMap's text")
		return live.text
	}
	if leader, _ := live.leader(); leader.File != live.digest || leader.State != configstatus.Applied || len(leader.Pending) > 0 {
		a.Warnf("the ConfigMap differs from what is in force; `tenderctl config status` says why")
	}
	return text
}

func (l *liveConfig) leader() (configstatus.Replica, bool) {
	for _, replica := range l.status.Replicas() {
		if replica.Leader {
			return replica, true
		}
	}
	return configstatus.Replica{}, false
}

// leaderText returns the configuration that the leader's controllers run on, with every field written out. It is empty if none run.
func (l *liveConfig) leaderText() string {
	if leader, ok := l.leader(); ok {
		return l.status.InForce(leader.Release)
	}
	return ""
}
