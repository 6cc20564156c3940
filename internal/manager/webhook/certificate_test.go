package webhook

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/pki"
)

func TestWhenTheCertificateIsRenewed(t *testing.T) {
	now, hosts := time.Now(), []string{"tender-webhook.tender-system.svc"}
	hubCA, err := pki.NewCA("tender", now, 30*certificateValidity)
	if err != nil {
		t.Fatal(err)
	}
	anyCA, fromHub := certificateSpec{hosts: hosts}, certificateSpec{hosts: hosts, hubCA: hubCA}
	issue := func(spec certificateSpec, old map[string][]byte) map[string][]byte {
		data, err := spec.issue(old, now)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	first := issue(anyCA, nil)
	second := issue(fromHub, first)
	third := issue(fromHub, second)
	withBundleOf := func(data, other map[string][]byte) map[string][]byte {
		data = maps.Clone(data)
		data[caBundleKey] = other[caBundleKey]
		return data
	}

	for name, test := range map[string]struct {
		data  map[string][]byte
		spec  certificateSpec
		after time.Duration
		want  bool
	}{
		"nearly half its life":              {second, fromHub, certificateValidity/2 - time.Minute, true},
		"half its life":                     {second, fromHub, certificateValidity / 2, false},
		"a new name":                        {second, certificateSpec{hosts: []string{hosts[0], "127.0.0.1"}, hubCA: hubCA}, 0, false},
		"an empty Secret":                   {nil, fromHub, 0, false},
		"from another CA than the hub's":    {first, fromHub, 0, false},
		"while the hub's CA cannot be used": {second, anyCA, 0, true},
		"trusted after one renewal":         {withBundleOf(first, second), anyCA, 0, true},
		"but not after two":                 {withBundleOf(first, third), anyCA, 0, false},
	} {
		if got := test.spec.matches(test.data, now.Add(test.after)); got != test.want {
			t.Errorf("%s: matches is %t", name, got)
		}
	}
	if count := bytes.Count(second[caBundleKey], []byte("BEGIN")); count != 2 {
		t.Errorf("%d CAs are trusted after a change of CA, want 2", count)
	}
	if !bytes.Equal(third[caBundleKey], hubCA.CertPEM) {
		t.Errorf("want only the hub's CA after the next renewal, got:\n%s", third[caBundleKey])
	}
}
