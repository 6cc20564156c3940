package rollout

import (
	"fmt"
	"slices"
	"sync"
	"time"
	_ "time/tzdata" // The manager's image has no time zone files.

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

const week = 7 * 24 * time.Hour

// window opens at the same local time on some days of the week. It then stays open for a duration, even if the clocks change meanwhile.
type window struct {
	selector     labels.Selector
	days         []time.Weekday
	hour, minute int
	duration     time.Duration
}

// freeze is a period of local time. Its bounds are kept in UTC, and stand for the same date and time of day in any zone.
type freeze struct {
	selector    labels.Selector
	from, until time.Time
}

func (p *parser) window(path *field.Path, spec fleetv1.Window) window {
	start, err := time.Parse("15:04", spec.Start)
	if err != nil {
		p.invalid(path.Child("start"), spec.Start, "must be a time of day from 00:00 to 23:59")
	}
	if spec.Duration.Duration <= 0 || spec.Duration.Duration > week {
		p.invalid(path.Child("duration"), spec.Duration.Duration.String(), "must be more than 0 and at most 168h")
	}
	w := window{selector: p.selector(path, spec.ClusterSelector), hour: start.Hour(), minute: start.Minute(), duration: spec.Duration.Duration}
	for i, name := range spec.Days {
		day := slices.Index([]fleetv1.Weekday{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"}, name)
		if day < 0 {
			p.invalid(path.Child("days").Index(i), string(name), "must be Mon, Tue, Wed, Thu, Fri, Sat or Sun")
		}
		w.days = append(w.days, time.Weekday(day))
	}
	return w
}

func (p *parser) freeze(path *field.Path, spec fleetv1.Freeze) freeze {
	earlierProblems := len(p.problems)
	read := func(name, text string, daysToAdd int) time.Time {
		if day, err := time.Parse(time.DateOnly, text); err == nil {
			return day.AddDate(0, 0, daysToAdd)
		}
		moment, err := time.Parse("2006-01-02T15:04", text)
		if err != nil {
			p.invalid(path.Child(name), text, "must be a date such as 2026-11-25, or a time such as 2026-11-25T18:00 with no time zone")
		}
		return moment
	}
	// All of the last day is frozen.
	f := freeze{from: read("from", spec.From, 0), until: read("until", spec.Until, 1), selector: p.selector(path, spec.ClusterSelector)}
	if len(p.problems) == earlierProblems && !f.until.After(f.from) {
		p.invalid(path.Child("until"), spec.Until, "a freeze must end after it begins")
	}
	return f
}

// zones has each time zone that was loaded, by name.
var zones sync.Map

// TimeZone returns the time zone in a Cluster's spec.
func TimeZone(cluster *fleetv1.Cluster) (*time.Location, error) {
	name := cluster.Spec.TimeZone
	if zone, loaded := zones.Load(name); loaded {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("the Cluster's spec.timeZone, %q, is unknown: use a name from the tz database, such as Europe/Berlin", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// Opening says whether what a cluster is offered may change at some moment.
type Opening struct {
	// WhyClosed says what the cluster waits for, and until when. It is empty if changes are allowed.
	WhyClosed string
	// Until is when that may next be different. It is zero if it never will be.
	Until time.Time
}

// HasWindows reports whether the strategy has any window or freeze.
func (s *Strategy) HasWindows() bool { return len(s.windows)+len(s.freezes) > 0 }

// OpeningAt applies the strategy's windows and freezes to a cluster. It fails if the strategy, or a time zone that matters, cannot be read.
func (s *Strategy) OpeningAt(cluster *fleetv1.Cluster, now time.Time) (Opening, error) {
	calendar := calendar{
		windows: slices.DeleteFunc(slices.Clone(s.windows), func(w window) bool { return !w.selector.Matches(labels.Set(cluster.Labels)) }),
		freezes: slices.DeleteFunc(slices.Clone(s.freezes), func(f freeze) bool { return !f.selector.Matches(labels.Set(cluster.Labels)) }),
	}
	if s.Err != nil || len(calendar.windows)+len(calendar.freezes) == 0 {
		return Opening{}, s.Err
	}
	var err error
	if calendar.zone, err = TimeZone(cluster); err != nil {
		return Opening{}, err
	}

	opens, frozen := calendar.nextOpen(now)
	const layout = "Mon 2006-01-02 15:04 MST"
	switch {
	case opens.Equal(now):
		return Opening{Until: calendar.nextClose(now)}, nil
	case frozen:
		return Opening{WhyClosed: "waiting for the end of a freeze: changes resume on " + opens.Format(layout), Until: opens}, nil
	}
	return Opening{WhyClosed: "waiting for the cluster's window, which opens on " + opens.Format(layout), Until: opens}, nil
}

// calendar has the windows and freezes of one cluster.
type calendar struct {
	windows []window
	freezes []freeze
	zone    *time.Location
}

// local returns the moment at which the cluster's clocks show a time. One that they skip comes as much later as they jump.
func (c calendar) local(wall time.Time) time.Time {
	moment := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, c.zone)
	_, offset := moment.Zone()
	shown := moment.Add(time.Duration(offset) * time.Second)
	return moment.Add(max(wall.Sub(shown), 0))
}

// nextOpen returns the first moment from now on at which changes are allowed, and whether a freeze lies before it.
func (c calendar) nextOpen(now time.Time) (opens time.Time, frozen bool) {
	for opens = now.In(c.zone); ; frozen = true {
		if start, _ := c.nextWindow(opens); start.After(opens) {
			opens = start
		}
		at := slices.IndexFunc(c.freezes, func(f freeze) bool { return !opens.Before(c.local(f.from)) && opens.Before(c.local(f.until)) })
		if at < 0 {
			return opens, frozen
		}
		opens = c.local(c.freezes[at].until)
	}
}

// nextClose returns when the window that is open now ends, or a freeze begins. Another window may be open by then.
func (c calendar) nextClose(now time.Time) time.Time {
	_, closes := c.nextWindow(now.In(c.zone))
	for _, f := range c.freezes {
		if begins := c.local(f.from); begins.After(now) && (closes.IsZero() || begins.Before(closes)) {
			closes = begins
		}
	}
	return closes
}

// nextWindow returns the earliest window that has not ended at a moment. Both results are zero if the cluster has no windows.
func (c calendar) nextWindow(moment time.Time) (start, end time.Time) {
	for _, w := range c.windows {
		// A window that opened some days ago may still be open, and each opens again within a week.
		for offset := -int(w.duration/(24*time.Hour)) - 2; offset <= 8; offset++ {
			wall := time.Date(moment.Year(), moment.Month(), moment.Day()+offset, w.hour, w.minute, 0, 0, time.UTC)
			opens := c.local(wall)
			if len(w.days) > 0 && !slices.Contains(w.days, wall.Weekday()) || !opens.Add(w.duration).After(moment) {
				continue
			}
			if start.IsZero() || opens.Before(start) {
				start, end = opens, opens.Add(w.duration)
			}
			break
		}
	}
	return start, end
}
