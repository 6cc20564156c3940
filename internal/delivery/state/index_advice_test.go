package state

import (
	"strings"
	"testing"
)

func TestAnIndexThatFluxMayNotApplyNamesTheFlag(t *testing.T) {
	const refused = `OCIRepository/flux-system/tender dry-run failed (Forbidden): ocirepositories.source.toolkit.fluxcd.io "tender" is forbidden: ` +
		`User "system:serviceaccount:flux-system:default" cannot patch resource "ocirepositories"`
	if got := withIndexAdvice(refused); !strings.Contains(got, "--service-account") || !strings.HasSuffix(got, refused) {
		t.Errorf("got %q", got)
	}
	const overQuota = `secrets "tender-pull" is forbidden: exceeded quota`
	if got := withIndexAdvice(overQuota); got != overQuota {
		t.Errorf("got %q", got)
	}
}
