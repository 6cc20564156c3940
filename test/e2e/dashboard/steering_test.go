package dashboard_test

import (
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAnApproverMayDoOnlyWhatTheVerbsAllowAndThePageShowed(t *testing.T) {
	f := withStages(t)
	f.kubectl("", "create serviceaccount ann")
	f.kubectl(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ann}, rules: [
		{apiGroups: [tenderfleet.io], resources: ["*"], verbs: [get, list, watch]},
		{apiGroups: [tenderfleet.io], resources: [rolloutrequests], verbs: [create]},
		{apiGroups: [tenderfleet.io], resources: [rolloutstrategies], resourceNames: [shops], verbs: [approve]}]}`, "apply -f -")
	f.kubectl("", "create rolebinding ann --role=ann --serviceaccount="+f.namespace+":ann")
	tab := f.open(f.ServiceAccountKubeconfig(t, f.namespace, "ann"))
	tab.WaitFor(`document.querySelectorAll(".map .Applied").length`, "3")
	f.tenderctl(build.ConfigMaps("one", "pos"), "sync pos -f - --all --wait")
	f.tenderctl(build.ConfigMaps("two", "pos"), "sync pos -f - --rollout-strategy shops")
	tab.Go("/releases/pos")
	tab.WaitText("main", "Awaiting approval", "takes the verb promote on the RolloutStrategy shops")
	tab.WaitFor(`[...document.querySelectorAll("[data-verb]:not([aria-disabled])")].map(button => button.innerText)`, "Approve,Abort")

	tab.Click("[data-verb=approve]")
	tab.WaitText("dialog", "Approve revision 2 of pos", "2 clusters")
	f.tenderctl("name\nwest\n", "cluster import -")
	f.JoinPolling(t, f.namespace, "west")
	tab.WaitText(".stages .current", "of 3 applied")
	tab.Press(input.Tab, input.Enter)
	tab.WaitText("dialog", "It has failed")
	tab.Press(input.Escape)
	tab.Go("/releases/pos")
	tab.WaitText("main", "Awaiting approval", ":ann Approve revision 2 Refused")

	confirm(tab, "[data-verb=approve]", "3 clusters")
	tab.WaitText("main", "pos Complete", ":ann Approve revision 2 Done")
}

func TestARampThatHasStoppedSaysWhyAndCanBeApproved(t *testing.T) {
	f := withStages(t)
	tab := f.open(f.Kubeconfig)
	tab.WaitFor(`document.querySelectorAll(".map .Applied").length`, "3")
	setMode := func(mode string) {
		f.tenderctl("name,value:mode\nlab,"+mode+"\nnorth,"+mode+"\nsouth,"+mode+"\n", "cluster import -")
	}
	setMode("good")
	f.tenderctl(build.ConfigMaps("${cluster.values.mode}", "pos"), "sync pos -f - --all --substitute --rollout-strategy shops --now --wait")
	setMode(harness.Unhealthy)
	tab.WaitText("[aria-label=Rollouts]", "pos Ramp stopped", "values has stopped: 1 failed, 2 waiting")
	tab.Click("[aria-label=Rollouts] a")
	tab.WaitText(".title", "pos Ramp stopped")
	tab.Resize(360, 740)
	tab.WaitFor(offScreen, "")
	confirm(tab, "[aria-label=Ramp] button", "Approve the ramp of pos", "remaining 2 clusters", "the failure on 1 cluster is accepted")
	tab.WaitText("main", "admin Approve the ramp Done", "2 failed")
	setMode("mended")
	tab.WaitText("main", "pos Complete", "3 of 3 applied")
}
