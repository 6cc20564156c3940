package sync

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestASelectorSelectsWhatItWouldForKubectl(t *testing.T) {
	sets := []labels.Set{{}, {"a": ""}, {"a": "1"}, {"a": "2"}, {"a": "1", "b": "2"}, {"b": "1"}}
	for _, text := range []string{"a=1", "a==1", "a=", "a!=1", "a", "!a", "a in (1,2)", "a notin (1), b", "a=1,a=2", "a=1,b=2"} {
		want, _ := labels.Parse(text)
		converted, err := labelSelector(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		got, err := metav1.LabelSelectorAsSelector(converted)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		for _, set := range sets {
			if got.Matches(set) != want.Matches(set) {
				t.Errorf("%q on %v: want %t", text, set, want.Matches(set))
			}
		}
	}
	if _, err := labelSelector("tills>2"); err == nil {
		t.Error("a comparison, which a LabelSelector cannot hold, was accepted")
	}
}

func TestTheFormsOfTheSecretFlag(t *testing.T) {
	got := secretRefs([]string{"pay", "pay=key", "pay=billing/", "pay=${cluster.labels.example.com/team}/key-${cluster.labels.example.com/id}"}, nil)
	if diff := cmp.Diff([]fleetv1.SecretRef{
		{Name: "pay"},
		{Name: "pay", TargetName: "key"},
		{Name: "pay", TargetNamespace: "billing"},
		{Name: "pay", TargetNamespace: "${cluster.labels.example.com/team}", TargetName: "key-${cluster.labels.example.com/id}"},
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestASecretThatIsNamedAgainStaysUnstaged(t *testing.T) {
	got := secretRefs([]string{"new", "pay=key"}, []fleetv1.SecretRef{{Name: "pay", Staged: new(false)}})
	if got[0].Staged != nil || got[1].Staged == nil || *got[1].Staged {
		t.Errorf("got %+v", got)
	}
}
