package fleet_test

import (
	"strings"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

const clusterColumns = "get tcl --no-headers -o custom-columns=A:.metadata.name,B:.spec.timeZone,C:.metadata.labels,D:.spec.values"

func (f fleet) wantClusters(want string) {
	f.t.Helper()
	if got := strings.Join(strings.Fields(f.kubectl("", clusterColumns)), " "); got != want {
		f.t.Errorf("the Clusters are %q, want %q", got, want)
	}
}

func TestAnImportCreatesAndUpdatesAndCanBeRunAgain(t *testing.T) {
	f := newFleet(t)
	f.cluster("0107", "owner=retail,region=amer")
	f.cluster("unlisted", "")
	// Python writes the file as Excel saves "Unicode text".
	const script = `
import csv, sys
with open(sys.argv[1], "w", encoding="utf-16", newline="") as file:
    csv.writer(file, "excel-tab").writerows([["Our shops"], [], ["Store no.", "Time zone", "label:region", "value:city"],
        ["0042", "Europe/Berlin", "emea", 'K\u00f6ln; "Dom"'], ["0107", "", "apac", ""]])`
	file := t.TempDir() + "/shops.csv"
	harness.Run(t, nil, "", harness.SystemProgram(t, "python3"), "-c", script, file).OK(t)
	run := func(flags string) harness.Output {
		return f.run("", "cluster import "+file+flags, "--column", "Store no.=name")
	}

	mustHave(t, run(" --dry-run").OK(t), "New: 0042\n", `cluster/0107: label:region changes from "amer" to "apac"`,
		"1 created, 1 updated, 0 unchanged (dry run)")
	f.wantClusters("0107 <none> map[owner:retail region:amer] <none> unlisted <none> <none> <none>")

	out := run("")
	mustHave(t, out.OK(t), "2 Clusters: 1 created, 1 updated, 0 unchanged\n")
	mustHave(t, out.Stderr, "wrote 2 of 2 Clusters")
	f.wantClusters(`0042 Europe/Berlin map[region:emea] map[city:Köln; "Dom"] 0107 <none> map[owner:retail region:apac] <none> unlisted <none> <none> <none>`)

	const versions = "get tcl -o jsonpath={.items[*].metadata.resourceVersion}"
	before := f.kubectl("", versions)
	if mustHave(t, run("").OK(t), "0 created, 0 updated, 2 unchanged"); f.kubectl("", versions) != before {
		t.Error("the second run wrote to a Cluster")
	}
}

func TestAnImportThatCannotBeCompletedWritesNothing(t *testing.T) {
	f := newFleet(t)
	f.cluster("in-git", "kustomize.toolkit.fluxcd.io/name=fleet")
	f.refuses("name,timeZone\nright,\nWrong,Mars/Olympus\nin-git,Asia/Tokyo\n", "cluster import -",
		"3 problems, so nothing was written", "row 3, column A (name)", "row 3, column B (timeZone)", "row 4: Flux owns cluster/in-git")
	f.refuses("name\n", "cluster import -", "no rows below its header")
	mustHave(t, f.asReviewer()("name\nright\n", "cluster import -").Stderr, "nothing was written", "forbidden")
	f.wantClusters("in-git <none> map[kustomize.toolkit.fluxcd.io/name:fleet] <none>")
}
