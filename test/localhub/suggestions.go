package main

import (
	"fmt"
	"slices"
	"strings"
)

// The things that a newcomer is invited to try. A test runs every indented command.
var (
	changeASetting = []string{
		`Change a setting while it runs. Set logging.verbosity to 2, and the manager says so below:

    ${EDITOR:-vi} .run/config.yaml`,
	}
	deliverWithoutEdge = []string{
		`See what a cluster gets, with its own values filled in:

    tenderctl cluster render store-0042 --release welcome`,
		`Deliver something, and see who gets it. (No cluster has joined: "make run EDGE=1" adds two.)

    kubectl create configmap hello --dry-run=client -o yaml | tenderctl sync hello -f - --all
    tenderctl status syncedobject/hello`,
	}
	deliverToEdge = []string{
		`Change one of a cluster's values, and watch it arrive:

    kubectl patch tcl store-0042 --type merge -p '{"spec": {"values": {"tills": "8"}}}'
    kubectl --context edge get configmap welcome -o jsonpath='{.data}{"\n"}' --watch`,
		`Deliver something, and take it away again:

    kubectl create configmap hello --dry-run=client -o yaml | tenderctl sync hello -f - --all --wait
    kubectl --context edge get configmap hello
    tenderctl unsync hello --wait`,
		`Roll a release out in stages. store-0042 gets it first, and store-0107 waits for your approval:

    kubectl apply -f test/localhub/strategy.yaml
    kubectl create configmap prices --from-literal milk=1.20 --dry-run=client -o yaml |
      tenderctl sync prices -f - --selector tier=edge --rollout-strategy with-approval -m "Sell milk"
    kubectl wait tso/prices --for=jsonpath={.status.rollout.phase}=AwaitingApproval --timeout 2m
    tenderctl rollout status prices
    tenderctl rollout approve prices
    tenderctl rollout status prices --watch
    kubectl --context edge2 get configmap prices`,
	}
	lookAtShops = []string{
		`Ask why a shop does not get a release, and how far the rollout of pos has come:

    tenderctl explain cluster/shop-0001
    tenderctl rollout status pos`,
	}
	undoAMistake = []string{
		`Make a mistake. Preview a mistyped namespace, and then set it anyway. The manager undoes it, so "set" fails:

    tenderctl config plan cache.namespaces=storse
    tenderctl config set cache.namespaces=storse`,
		`See who changed what, and take the mistake out of the file:

    tenderctl config history
    tenderctl config rollback`,
	}
)

func suggestions(withEdge, withShops bool) string {
	var deliver []string
	if withShops {
		deliver = lookAtShops
	}
	if withEdge {
		deliver = slices.Concat(deliver, deliverToEdge)
	} else if !withShops {
		deliver = deliverWithoutEdge
	}
	var text strings.Builder
	text.WriteString("The hub is running. In another terminal, in this folder:\n\n    source .run/env\n\n")
	for i, suggestion := range slices.Concat(changeASetting, deliver, undoAMistake) {
		fmt.Fprintf(&text, "%d. %s\n\n", i+1, suggestion)
	}
	return text.String()
}
