package docs_test

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

const joinPage = "docs/tasks/join-a-cluster.md"

func TestTheJoinPageHasTheAnswerThatADeletedClusterGets(t *testing.T) {
	hub := suite.Hub()
	manager := hub.StartManager(t)
	cluster := build.Cluster(manager.Fleet, "retired")
	hub.MustCreate(t, cluster)
	edge := hub.JoinSimulated(t, manager.Fleet, cluster.Name)
	harness.Eventually(t, edge.Poll)

	harness.Must(t, hub.Delete(t.Context(), cluster))
	var status int
	harness.Eventually(t, func() error {
		response, err := edge.Request(http.MethodGet, "/v2/"+edge.Username+"/manifests/"+flux.IndexTag)
		if status = response.Status; err == nil && status == http.StatusOK {
			err = errors.New("the Cluster is still served")
		}
		return err
	})
	rows := slices.DeleteFunc(slices.Clone(readPage(t, joinPage).prose), func(line string) bool {
		return !strings.HasPrefix(line, "| `") || !strings.Contains(line, "Cluster was deleted")
	})
	if len(rows) != 1 || !strings.HasPrefix(rows[0], "| `"+strconv.Itoa(status)) {
		t.Errorf("a deleted Cluster gets %d, and %s says %q", status, joinPage, rows)
	}
}

// Nothing on the hub can detect these, so a user learns of them from these pages or not at all.
func TestThePagesStateWhatFluxAndARegistryMustAllow(t *testing.T) {
	for want, page := range map[string]string{
		"Flux 2.6 or later":                              joinPage,
		"`DisableCommitStatusEvent` off":                 joinPage,
		"the tag `" + flux.IndexTag + "` be overwritten": "docs/tasks/expose-the-hub.md",
	} {
		if !strings.Contains(strings.Join(readPage(t, page).prose, " "), want) {
			t.Errorf("%s does not say %q", page, want)
		}
	}
}
