package webhook

import (
	"bytes"
	"maps"
	"testing"
	"time"
)

func TestWhenTheCertificateIsRenewed(t *testing.T) {
	now, hosts := time.Now(), []string{"tender-webhook.tender-system.svc"}
	issue := func(old map[string][]byte) map[string][]byte {
		data, err := renew(old, hosts, now)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	first := issue(nil)
	second := issue(first)
	third := issue(second)
	trusting := func(data, other map[string][]byte) map[string][]byte {
		data = maps.Clone(data)
		data[caKey] = other[caKey]
		return data
	}

	for name, test := range map[string]struct {
		data  map[string][]byte
		hosts []string
		after time.Duration
		want  bool
	}{
		"nearly half its life":      {first, hosts, validity/2 - time.Minute, true},
		"half its life":             {first, hosts, validity / 2, false},
		"a new name":                {first, []string{hosts[0], "127.0.0.1"}, 0, false},
		"an empty Secret":           {nil, hosts, 0, false},
		"trusted after one renewal": {trusting(first, second), hosts, 0, true},
		"but not after two":         {trusting(first, third), hosts, 0, false},
	} {
		if _, got := usable(test.data, test.hosts, now.Add(test.after)); got != test.want {
			t.Errorf("%s: usable is %t", name, got)
		}
	}
	if count := bytes.Count(third[caKey], []byte("BEGIN")); count != 2 {
		t.Errorf("%d authorities are trusted, want 2", count)
	}
}
