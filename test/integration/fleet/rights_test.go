package fleet_test

import "testing"

func TestAUserWhoMayOnlyReadClustersSeesAndWatchesThem(t *testing.T) {
	f := newFleet(t)
	f.cluster("north", "")
	f.kubectl("", "create role reader --verb=get,list,watch --resource=clusters.tenderfleet.io")
	f.kubectl("", "create rolebinding reader --role=reader --user="+f.namespace)
	as := " --as " + f.namespace
	f.shows("status clusters"+as, "north")
	waitPrinted(t, f.start("status cluster/north --watch"+as), f.namespace+"/north")
	f.refuses("", "status cluster/nort --watch"+as, `there is no Cluster "nort"`)
	f.refuses("", "status --watch"+as, "forbidden")
}

func TestAUserWhoMayNotWriteStillGetsAPreview(t *testing.T) {
	f := newFleet(t)
	f.cluster("north", "")
	f.ok(note("pos", "one"), "sync pos -f - --all")
	f.kubectl("", "create role reader --verb=get,list --resource=clusters.tenderfleet.io,syncedobjects.tenderfleet.io")
	f.kubectl("", "create rolebinding reader --role=reader --user="+f.namespace)
	f.shows("status --as "+f.namespace, "north") // This waits until the role is in force.
	for _, name := range []string{"pos", "new"} {
		out := f.run(note(name, "two"), "sync "+name+" -f - --all --dry-run --as "+f.namespace)
		mustHave(t, out.OK(t), "this would affect 1 of 1 cluster")
		mustHave(t, out.Stderr, "you may not write SyncedObjects")
	}
}
