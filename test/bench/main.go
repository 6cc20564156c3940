// Command bench measures Tender beside its peers, on a real API server, with the
// real binary. It needs Linux, and a machine that is doing nothing else.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tenderfleet/tender/test/harness"
)

// bench holds the settings and the results of one run.
type bench struct {
	*harness.Session
	clusters, fleet, pushed, releases, secrets, rounds int
	compared, individual, record, largest              int
	rest, waiting, polling, idleDay                    time.Duration
	profiles                                           string
	steps                                              []string
	rows                                               []row
}

// row is one figure. Ratio is Tender's advantage: above 1 is better than the peer.
type row struct {
	Work   string  `json:"work"`
	Unit   string  `json:"unit"`
	Tender float64 `json:"tender"`
	Peer   float64 `json:"peer,omitempty"`
	Ratio  float64 `json:"ratio,omitempty"`
	Target string  `json:"target,omitempty"`
	Missed bool    `json:"missed,omitempty"`
}

// quickFlags are what -quick stands for. It leaves out Cluster API, which takes minutes to build.
const quickFlags = "-only=fleet,large,limits,baseline -steps=peer,diff,dashboard,restart,standby,halt -fleet=500 -compared=200 -rounds=1"

func main() {
	b := &bench{}
	flag.IntVar(&b.clusters, "clusters", 1000, "Clusters to register, beside Cluster API")
	flag.IntVar(&b.fleet, "fleet", 5000, "Clusters to deliver to; a tenth as many are measured too")
	flag.IntVar(&b.compared, "compared", 1000, "Clusters on which an edit, and new releases, are compared with the baseline release")
	flag.IntVar(&b.individual, "individual", 2000, "Clusters with a SyncedObject each; a tenth as many are measured too")
	flag.IntVar(&b.record, "record", 5000, "Clusters that get 50 new releases")
	flag.IntVar(&b.largest, "largest", 20000, "Clusters in the largest fleet")
	flag.IntVar(&b.pushed, "pushed", 300, "Clusters to deliver to through a registry")
	flag.IntVar(&b.releases, "releases", 20, "releases for each of them, beside Fluent Bit's")
	flag.IntVar(&b.rounds, "rounds", 5, "how often a short measurement is made, to take the median")
	flag.IntVar(&b.secrets, "secrets", 30000, "unrelated Secrets of 10 KB")
	flag.DurationVar(&b.rest, "rest", 5*time.Minute, "how long the fleet is watched at rest")
	flag.DurationVar(&b.waiting, "waiting", time.Minute, "how long a rollout is watched while it awaits approval")
	flag.DurationVar(&b.idleDay, "idle-day", time.Hour, "how long the traffic of an idle cluster with real Flux is counted; 0 leaves that out")
	flag.DurationVar(&b.polling, "polling", 10*time.Second, "how long each server is polled")
	flag.StringVar(&b.profiles, "profiles", "", "a folder for the manager's CPU and heap profiles")
	only := flag.String("only",
		"register,everything,flux,fleet,large,chart,limits,archives,baseline,rest,fifty,individual,record,largest,polls,stalls,secrets,registry,plan,undo",
		"the parts to run")
	steps := flag.String("steps", "growth,peer,diff,dashboard,staged,rest,restart,standby,ramp,newcomer,halt",
		"what the part fleet measures, beside an edit and its rollout")
	output := flag.String("json", "dist/bench.json", "where to write the results")
	quick := flag.Bool("quick", false, "measure small fleets, in under ten minutes; the targets are for the full sizes, so none is enforced")
	flag.Parse()

	b.Session = harness.NewSession()
	if *quick {
		harness.Must(b, flag.CommandLine.Parse(append(strings.Fields(quickFlags), os.Args[1:]...)))
	}
	if min(b.fleet, b.individual)/20 < 1 || min(b.clusters, b.compared, b.record, b.largest, b.pushed, b.releases, b.rounds) < 1 {
		b.Fatalf("-fleet and -individual must be at least 20, and the other numbers at least 1")
	}
	parts := map[string]func(){
		"register": b.register, "everything": b.registerWithEverything, "fleet": b.deliver,
		"polls": b.polls, "stalls": b.stalledPulls, "secrets": b.unrelatedSecrets, "registry": b.throughRegistry, "plan": b.configPlan,
		"undo": b.undo, "large": b.largeRelease, "limits": b.atTheLimits, "archives": b.archives, "baseline": b.besideBaseline,
		"individual": b.individualObjects, "record": b.fiftyReleases, "largest": b.largestFleet,
		"chart": b.sharedChart, "flux": b.withRealFlux, "rest": b.restBesideBaseline, "fifty": b.newReleasesBesideBaseline,
	}
	chosen := b.choose("only", *only)
	b.steps = b.choose("steps", *steps)
	if b.profiles != "" {
		harness.Must(b, os.MkdirAll(b.profiles, 0o755))
	}
	harness.Binary(b, "tender")
	for _, name := range chosen {
		parts[name]()
		b.Close()
	}
	b.print()
	text, err := json.MarshalIndent(b.rows, "", "  ")
	harness.Must(b, err)
	harness.Must(b, os.MkdirAll(filepath.Dir(*output), 0o755))
	harness.Must(b, os.WriteFile(*output, text, 0o644))
	if !*quick && slices.ContainsFunc(b.rows, func(r row) bool { return r.Missed }) {
		b.Fatalf("a target was missed")
	}
	b.Exit(0)
}

// choose returns the names in a flag's value. The flag's default lists all that it may have.
func (b *bench) choose(flagName, value string) []string {
	all := flag.Lookup(flagName).DefValue
	chosen := strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
	for _, name := range chosen {
		if !slices.Contains(strings.Split(all, ","), name) {
			b.Fatalf("-%s has %q: choose from %s", flagName, name, all)
		}
	}
	return chosen
}

func (b *bench) say(format string, args ...any) {
	b.Logf("%s  %s", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func (b *bench) add(r row) {
	b.rows = append(b.rows, r)
	b.say("%+v", r)
}

// compare adds a row with Tender's cost and the peer's, and no target.
func (b *bench) compare(work, unit string, tender, peer float64) {
	b.add(row{Work: work, Unit: unit, Tender: tender, Peer: peer, Ratio: peer / tender})
}

// cheaper adds a row in which Tender's cost must be at least that many times below the peer's.
func (b *bench) cheaper(work, unit string, tender, peer, times float64) {
	b.add(row{work, unit, tender, peer, peer / tender, fmt.Sprintf("ratio >= %g", times), peer/tender < times})
}

// atMost adds a row in which Tender's cost has an absolute limit.
func (b *bench) atMost(work, unit string, tender, limit float64) {
	b.add(row{Work: work, Unit: unit, Tender: tender, Target: fmt.Sprintf("<= %g", limit), Missed: tender > limit})
}

func (b *bench) print() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORK\tUNIT\tTENDER\tPEER\tRATIO\tTARGET\t")
	for _, r := range b.rows {
		peer, ratio, verdict := "", "", ""
		if r.Peer != 0 {
			peer, ratio = fmt.Sprintf("%.5g", r.Peer), fmt.Sprintf("%.2f", r.Ratio)
		}
		if r.Missed {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "%s\t%s\t%.5g\t%s\t%s\t%s\t%s\n", r.Work, r.Unit, r.Tender, peer, ratio, r.Target, verdict)
	}
	harness.Must(b, table.Flush())
}
