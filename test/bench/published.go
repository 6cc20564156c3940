package main

import (
	"time"

	"github.com/tenderfleet/tender/test/harness"
)

const publishedMetric = "tender_delivery_indexes_published_total"

func (f *fleet) metric(name string) float64 {
	value, err := f.manager.Metric(name)
	harness.Must(f, err)
	return value
}

// timeUntilPublished returns the seconds from calling cause until the manager has published that many new indexes.
// It goes by the manager's own timestamp, so that it need not disturb the work with scrapes.
func (f *fleet) timeUntilPublished(indexes int, cause func()) float64 {
	before, start := f.metric(publishedMetric), time.Now()
	for cause(); time.Since(start) < fleetTimeout; {
		time.Sleep(max(time.Duration(indexes)*120*time.Microsecond, 200*time.Millisecond))
		if f.metric(publishedMetric)-before >= float64(indexes) {
			return f.metric("tender_delivery_last_index_published_timestamp_seconds") - float64(start.UnixMicro())/1e6
		}
	}
	f.Fatalf("fewer than %d indexes were published", indexes)
	return 0
}

// timeUntilPollable returns the seconds from sending an edit until no poll gets the index from before. The manager need not have published
// every index by then, because it takes a cluster that polls first. A sample of the clusters polls, one after the other, to find out.
func (f *fleet) timeUntilPollable() (seconds float64) {
	sample := min(f.size, 500)
	poll := func(turn int) string {
		digest, err := f.members[turn*f.size/sample].Head()
		harness.Must(f, err)
		return digest
	}
	before := make([]string, sample)
	for turn := range sample {
		before[turn] = poll(turn)
	}
	start, stale := time.Now(), true
	f.sendEdit("")
	for turn := range sample {
		wasStale := stale
		if stale = poll(turn) == before[turn]; wasStale {
			seconds = time.Since(start).Seconds()
		}
	}
	if stale {
		f.Fatalf("the last of %d clusters still got its old index", sample)
	}
	return seconds
}
