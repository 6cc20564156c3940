package operations_test

import (
	"fmt"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// syncedObjectText has what the API server and the Go type might each encode in their own way, which would give two hashes.
func syncedObjectText(value, annotations string) string {
	return fmt.Sprintf(`apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: pos, annotations: {%s}}
spec:
  allClusters: true
  timeout: 90s
  objects:
    - {kind: ConfigMap, apiVersion: v1, metadata: {name: pos, creationTimestamp: null, labels: {}}, data: {value: %q, html: "<ä&>"}}
    - {apiVersion: example.com/v1, kind: Scale, metadata: {name: a, namespace: b}, spec: {ratio: 1.0, large: 1e21, none: null}}
`, annotations, value)
}

// as runs kubectl as a user who may do anything.
func (f *fleet) as(user, stdin string, args ...string) harness.Output {
	f.t.Helper()
	return f.kubectl(stdin, append(args, "--as="+user, "--as-group=system:masters")...)
}

func (f *fleet) annotatedAuthor() string {
	f.t.Helper()
	return f.kubectl("", "get", "tso/pos", "-o", `jsonpath={.metadata.annotations.tenderfleet\.io/author}`).OK(f.t)
}

func TestTheAuthorIsTheUserWhoChangedTheContent(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.as("alice", syncedObjectText("1", "team: pos"), "apply", "--server-side", "--field-manager=ci", "-f", "-").OK(t)
	first := f.waitRevisions("1:ci:")[0]

	registrations := f.RegisterWebhooks(t)
	f.as("mallory", "", "annotate", "tso/pos", fleetv1.AuthorAnnotation+"="+first.Spec.Hash+" alice").OK(t)
	harness.Must(t, equal(f.annotatedAuthor(), ""))

	f.as("bob", syncedObjectText("2", "team: pos"), "apply", "--server-side", "--field-manager=ci", "-f", "-").OK(t)
	bob := f.waitRevisions("1:ci: 2:bob:")[1].Spec.Hash + " bob"
	for _, args := range [][]string{
		{"annotate", "tso/pos", "--overwrite", fleetv1.AuthorAnnotation + "=" + strings.Replace(bob, "bob", "alice", 1)},
		{"annotate", "tso/pos", fleetv1.AuthorAnnotation + "-"},
		{"patch", "tso/pos", "--type=merge", "-p", `{"spec": {"priority": 3, "deletionPolicy": "Delete"}}`},
	} {
		f.as("mallory", "", args...).OK(t)
		harness.Must(t, equal(f.annotatedAuthor(), bob))
	}

	// Knowing the hash of the new content does not help, in an update or in a new object.
	forged := syncedObjectText("1", fleetv1.AuthorAnnotation+": "+first.Spec.Hash+" alice")
	harness.Eventually(t, func() error { // kubectl does not try again if the manager writes meanwhile.
		return equal(f.as("mallory", forged, "replace", "-f", "-").Stderr, "")
	})
	f.waitRevisions("1:ci: 2:bob: 3:mallory:")
	created := f.as("mallory", strings.Replace(forged, "name: pos", "name: other", 1), "create", "--dry-run=server", "-o", "yaml", "-f", "-").OK(t)
	harness.Must(t, contains(created, first.Spec.Hash+" mallory"))

	f.Hub.Kubectl(t, "", "patch", "mutatingwebhookconfiguration", registrations.Mutating.Name, "--type=json",
		"-p", `[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`).OK(t)
	harness.Eventually(t, func() error {
		return contains(f.Hub.Kubectl(t, "", "get", "mutatingwebhookconfiguration", registrations.Mutating.Name, "-o", "yaml").OK(t), "caBundle: ")
	})

	// An edit that the webhook misses leaves the annotation about other content, so the previous author is not blamed.
	f.Kill()
	f.as("carol", "", "patch", "tso/pos", "--field-manager=pipeline", "--type=merge", "-p", `{"spec": {"timeout": "3m"}}`).OK(t)
	f.Start(t)
	f.waitRevisions("1:ci: 2:bob: 3:mallory: 4:pipeline:")
}

func TestApplyingTheSameFileAgainChangesNothing(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.RegisterWebhooks(t)
	// Statuses are not written, so that any new resourceVersion comes from the apply.
	f.Stop()
	f.Edit(t, func(c *harness.Config) { c.Controllers.SyncedObject.Enabled = false })
	f.Start(t)
	version := func() string {
		return f.kubectl("", "get", "tso/pos", "-o", "jsonpath={.metadata.resourceVersion}").OK(t)
	}

	for _, mode := range []string{"--server-side=true", "--server-side=false"} {
		// A file that was exported from a hub has an annotation of its own.
		for _, annotations := range []string{"", "team: pos", fleetv1.AuthorAnnotation + ": 0123456789abcdef carol"} {
			text := syncedObjectText("1", annotations)
			harness.Eventually(t, func() error {
				return contains(f.as("alice", text, "create", "--dry-run=server", "-o", "yaml", "-f", "-").OK(t), " alice")
			})
			f.as("alice", text, "apply", mode, "-f", "-").OK(t)
			before := version()
			f.as("bob", text, "apply", mode, "-f", "-").OK(t)
			f.as("bob", text, "diff", mode, "-f", "-").OK(t)
			if author := f.annotatedAuthor(); version() != before || !strings.HasSuffix(author, " alice") {
				t.Errorf("applying {%s} again with %s wrote the object, whose author is %q", annotations, mode, author)
			}
			f.kubectl("", "delete", "tso/pos").OK(t)
		}
	}
}
