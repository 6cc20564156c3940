package cli

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/tenderfleet/tender/internal/fleet/diff"
)

type (
	// diffReport is what `diff` prints.
	diffReport struct {
		Changed    bool            `json:"changed"`
		Namespaces []namespaceDiff `json:"namespaces"`
		Warnings   []string        `json:"warnings"`
	}

	namespaceDiff struct {
		Namespace string `json:"namespace"`
		// Objects are the changes on the hub, and Groups those on the clusters.
		Objects []hubChange  `json:"objects"`
		Groups  []diff.Group `json:"groups"`
		// Clusters counts them all, and Affected those that are in a group. Held and Losing name those that would be held, or delete an object.
		Clusters int      `json:"clusters"`
		Affected int      `json:"affected"`
		Held     []string `json:"held"`
		Losing   []string `json:"losing"`

		stages []*stagePreview
	}

	hubChange struct {
		Kind   string      `json:"kind"`
		Name   string      `json:"name"`
		Action diff.Action `json:"action"`
		Diff   string      `json:"diff"`
	}
)

func (r *diffReport) add(namespace namespaceDiff, warnings []string) {
	r.Changed = r.Changed || len(namespace.Objects) > 0
	r.Namespaces, r.Warnings = append(r.Namespaces, namespace), append(r.Warnings, warnings...)
}

func newNamespaceDiff(namespace string) namespaceDiff {
	return namespaceDiff{Namespace: namespace, Objects: []hubChange{}, Held: []string{}, Losing: []string{}}
}

// addObject records an object of the hub if its description changes, and reports whether it does. That of an absent object is empty.
func (n *namespaceDiff) addObject(kind, name, before, after string) bool {
	change := hubChange{Kind: kind, Name: name, Action: diff.Changed}
	switch {
	case before == after:
		return false
	case before == "":
		change.Action = diff.Added
	case after == "":
		change.Action = diff.Removed
	}
	change.Diff = diff.Unified(path.Join(kind, n.Namespace, name), before, after)
	n.Objects = append(n.Objects, change)
	return true
}

func (n *namespaceDiff) addCluster(name string, changes []diff.ReleaseChange) {
	held, losing := false, false
	for _, change := range changes {
		held, losing = held || change.Held != "", losing || change.Prunes()
	}
	if len(changes) > 0 {
		n.Affected++
	}
	if held {
		n.Held = append(n.Held, name)
	}
	if losing {
		n.Losing = append(n.Losing, name)
	}
}

// write prints nothing if nothing changes, as git does.
func (r *diffReport) write(w io.Writer) {
	const maxNamed = 50
	for _, n := range r.Namespaces {
		if len(n.Objects) == 0 {
			continue
		}
		fmt.Fprintf(w, "# On the hub, in namespace %s\n", oneLine(n.Namespace))
		for _, object := range n.Objects {
			fmt.Fprint(w, printable(object.Diff))
		}
		fmt.Fprintln(w)
		writeGroups(w, n.Groups)
		for _, stages := range n.stages {
			stages.write(w)
		}
		fmt.Fprintf(w, "This would affect %d of %s in namespace %s.\n", n.Affected, counted(n.Clusters, "cluster"), oneLine(n.Namespace))
		if len(n.Held) > 0 {
			fmt.Fprintf(w, "%s would be held: %s\n", counted(len(n.Held), "cluster"), oneLine(someNames(n.Held, maxNamed)))
		}
		if len(n.Losing) > 0 {
			fmt.Fprintf(w, "%s would lose objects: %s\n", counted(len(n.Losing), "cluster"), oneLine(someNames(n.Losing, maxNamed)))
		}
	}
}

// writeGroups prints the diffs of each group. All that is no diff is a comment.
func writeGroups(w io.Writer, groups []diff.Group) {
	comment := func(text ...string) { fmt.Fprintln(w, "#", oneLine(strings.Join(text, " "))) }
	for _, group := range groups {
		comment("Release", group.Release, "on", counted(len(group.Clusters), "cluster")+":", someNames(group.Clusters, maxNamesShown))
		if group.Held != "" {
			comment("It", group.Lines()[0])
		}
		for _, note := range group.Notes {
			comment("It", note+".")
		}
		if group.Placeholders {
			comment("Each cluster gets its own value in place of a ${cluster...}.")
		}
		for _, object := range group.Objects {
			if object.Diff == "" {
				comment(object.String())
			}
			fmt.Fprint(w, printable(object.Diff))
		}
		fmt.Fprintln(w)
	}
}
