package rollout

import (
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestRankNeverChanges(t *testing.T) {
	if got, want := Rank("shop-1"), uint64(0x79326c2c826c3b01); got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

func TestAssign(t *testing.T) {
	const lab = "{name: lab, clusterSelector: {matchLabels: {ring: lab}}}"
	// Each letter is a cluster, and by rank their order is dfcbea. Those in a stage that are not counted come after a plus.
	for name, test := range map[string]struct {
		stages, inLab, uncounted, want string
		// started has the members of the stage few, which may have been deleted since.
		started string
	}{
		"no stages":                              {want: "dfcbea"},
		"upTo counts earlier stages":             {stages: lab + ", {name: few, upTo: 3}", inLab: "a", want: "a|df|cbe"},
		"a share is rounded up":                  {stages: "{name: few, upTo: 1%}, {name: more, upTo: 51%}", want: "d|fcb|ea"},
		"a full stage takes none":                {stages: lab + ", {name: few, upTo: 1}", inLab: "ab", want: "ba||dfce"},
		"an earlier member stays":                {stages: "{name: few, upTo: 1}", started: "a", want: "a|dfcbe"},
		"a deleted member keeps its place":       {stages: "{name: few, upTo: 2}", started: "az", want: "a|dfcbe"},
		"one that was never offered it does not": {stages: "{name: few, upTo: 1}", started: "a", uncounted: "a", want: "d|fcbe+a"},
		"the uncounted take no room":             {stages: "{name: few, upTo: 2}", uncounted: "d", want: "fc|bea+d"},
		"a lab of uncounted ones":                {stages: lab, inLab: "a", uncounted: "a", want: "+a|dfcbe"},
		"room to spare":                          {stages: "{name: few, upTo: 5}", uncounted: "abc", want: "dfe+cba|"},
		"just enough room":                       {stages: "{name: few, upTo: 3}", uncounted: "abc", want: "dfe+cba|"},
	} {
		var members []Member
		for name := range strings.SplitSeq("abcdef", "") {
			member := Member{Name: name, Uncounted: strings.Contains(test.uncounted, name)}
			if strings.Contains(test.inLab, name) {
				member.Labels = map[string]string{"ring": "lab"}
			}
			members = append(members, member)
		}
		places := clusterSet{}
		for name := range strings.SplitSeq(test.started, "") {
			places.Insert((&Member{Name: name}).id())
		}
		stored := []fleetv1.StageStatus{{Name: "few", Members: encodeClusters(places)}}
		groups, _ := strategyOf(t, "stages: ["+test.stages+"]").Assign(members, stored)
		var stages []string
		for _, group := range groups {
			stages = append(stages, strings.TrimSuffix(namesOf(group.Counted)+"+"+namesOf(group.Uncounted), "+"))
		}
		if got := strings.Join(stages, "|"); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func namesOf(members []*Member) (names string) {
	for _, member := range members {
		names += member.Name
	}
	return names
}
