package rollout

import (
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
)

func strategyOf(t *testing.T, spec string) *Strategy {
	t.Helper()
	object := &fleetv1.RolloutStrategy{}
	object.Name = "shops"
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &object.Spec); err != nil {
		t.Fatal(err)
	}
	return Parse(object)
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	for spec, want := range map[string]string{
		`stages: [{name: a}]`:                                   "spec.stages[0]: Invalid value: \"a\": a stage needs clusterSelector, upTo or both",
		`stages: [{name: rest, upTo: 1}]`:                       "spec.stages[0].name",
		`stages: [{name: a, upTo: 1}, {name: a, upTo: 2}]`:      "two stages have this name",
		`stages: [{name: a, upTo: 5}, {name: b, upTo: 4}]`:      "cannot shrink",
		`stages: [{name: a, upTo: 50%}, {name: b, upTo: 9%}]`:   "cannot shrink",
		`stages: [{name: a, clusterSelector: {}}]`:              "it is empty",
		`maxFailed: 101%`:                                       "spec.maxFailed",
		`minApplied: half`:                                      "spec.minApplied",
		`windows: [{start: "24:00", duration: 1h}]`:             "spec.windows[0].start",
		`windows: [{start: "01:00", duration: 169h}]`:           "spec.windows[0].duration",
		`windows: [{start: "01:00", duration: 1h, days: [Mo]}]`: "spec.windows[0].days[0]",
		`freezes: [{from: "2026-02-30", until: "2026-03-01"}]`:  "spec.freezes[0].from",
		`freezes: [{from: "2026-03-02", until: "2026-03-01"}]`:  "must end after it begins",
	} {
		if err := strategyOf(t, spec).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}

func TestOpeningAt(t *testing.T) {
	const (
		overMidnight  = `windows: [{days: [Mon], start: "23:00", duration: 2h}]`
		weekLong      = `windows: [{days: [Mon], start: "00:00", duration: 168h}]`
		atClockChange = `windows: [{start: "02:30", duration: 20m}]`
		frozen        = `freezes: [{from: "2026-03-02", until: "2026-03-03"}]`
	)
	// 2026-03-02 is a Monday. All times are in UTC.
	for name, test := range map[string]struct {
		spec, zone, now, until string
		open                   bool
	}{
		"no window":               {now: "03-02 12:00", open: true},
		"a window for others":     {spec: `windows: [{start: "01:00", duration: 1h, clusterSelector: {matchLabels: {a: b}}}]`, now: "03-02 12:00", open: true},
		"just before a window":    {spec: overMidnight, now: "03-02 22:59", until: "03-02 23:00"},
		"at its start":            {spec: overMidnight, now: "03-02 23:00", until: "03-03 01:00", open: true},
		"past midnight":           {spec: overMidnight, now: "03-03 00:30", until: "03-03 01:00", open: true},
		"at its end":              {spec: overMidnight, now: "03-03 01:00", until: "03-09 23:00"},
		"another zone":            {spec: overMidnight, zone: "Asia/Kolkata", now: "03-02 12:00", until: "03-02 17:30"},
		"the end of a whole week": {spec: weekLong, now: "03-08 23:59", until: "03-09 00:00", open: true},
		"the next whole week":     {spec: weekLong, now: "03-09 00:00", until: "03-16 00:00", open: true},
		"before a freeze":         {spec: frozen, now: "03-01 12:00", until: "03-02 00:00", open: true},
		"a freeze's last day":     {spec: frozen, now: "03-03 23:59", until: "03-04 00:00"},
		"a freeze in a zone":      {spec: frozen, zone: "America/New_York", now: "03-04 01:00", until: "03-04 05:00"},
		"a frozen window":         {spec: frozen + ", " + overMidnight, now: "03-02 23:30", until: "03-09 23:00"},
		"after a freeze":          {spec: frozen, now: "03-04 00:00", open: true},
		"an hour that is skipped": {spec: `windows: [{duration: 20m, start: "02:30"}]`, zone: "America/New_York", now: "03-08 06:30", until: "03-08 07:30"},
		"before a clock change":   {spec: atClockChange, zone: "Europe/Berlin", now: "03-28 01:35", until: "03-28 01:50", open: true},
		"after a clock change":    {spec: atClockChange, zone: "Europe/Berlin", now: "03-30 00:35", until: "03-30 00:50", open: true},
	} {
		at := func(text string) (moment time.Time) {
			if text != "" {
				moment, _ = time.Parse("2006-01-02 15:04", "2026-"+text)
			}
			return moment
		}
		cluster := build.Cluster("stores", "shop")
		cluster.Spec.TimeZone = test.zone
		got, err := strategyOf(t, test.spec).OpeningAt(cluster, at(test.now))
		if err != nil || (got.WhyClosed == "") != test.open || !got.Until.Equal(at(test.until)) {
			t.Errorf("%s: got %+v, %v; want open=%t until %s", name, got, err, test.open, test.until)
		}
	}
}

func TestAWindowOpensOnceInTheNightThatTheClocksChange(t *testing.T) {
	for _, night := range []struct{ zone, start, eve string }{
		{"Europe/Berlin", "02:30", "2026-03-28"}, {"Europe/Berlin", "02:30", "2026-10-24"},
		{"America/New_York", "02:30", "2026-03-07"}, {"America/New_York", "01:30", "2026-10-31"},
	} {
		strategy, cluster := strategyOf(t, `windows: [{duration: 20m, start: "`+night.start+`"}]`), build.Cluster("stores", "shop")
		cluster.Spec.TimeZone = night.zone
		eve, _ := time.Parse(time.DateOnly, night.eve)
		openMinutes := 0
		for minute := range 24 * 60 {
			if opening, err := strategy.OpeningAt(cluster, eve.Add(time.Duration(12*60+minute)*time.Minute)); err == nil && opening.WhyClosed == "" {
				openMinutes++
			}
		}
		if openMinutes != 20 {
			t.Errorf("%+v: the window is open for %d minutes, want 20", night, openMinutes)
		}
	}
}

func TestAnUnknownTimeZoneMattersOnlyWithAWindow(t *testing.T) {
	for _, zone := range []string{"Europe/Berln", "Local"} {
		cluster := build.Cluster("stores", "shop")
		cluster.Spec.TimeZone = zone
		nightly := strategyOf(t, `windows: [{start: "01:00", duration: 1h}]`)
		if _, err := nightly.OpeningAt(cluster, time.Now()); err == nil || !strings.Contains(err.Error(), zone) {
			t.Errorf("%s with a window: got %v", zone, err)
		}
		if _, err := strategyOf(t, "").OpeningAt(cluster, time.Now()); err != nil {
			t.Errorf("%s without a window: got %v", zone, err)
		}
	}
}
