package history_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
)

func file(verbosity int) []byte {
	return fmt.Appendf(nil, "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\nlogging: {verbosity: %d}\n", verbosity)
}

func recorder() history.Recorder {
	return history.Recorder{Now: time.Unix(1e9, 0), FieldManager: func(string) string { return "kubectl" }}
}

// summarize returns one line for each revision.
func summarize(h history.History) (lines []string) {
	revisions, _ := h.Revisions()
	for _, r := range revisions {
		line := fmt.Sprint(r.Number)
		for _, change := range r.Changes {
			line += " " + change.Old + ">" + change.New
		}
		if r.OnProbation {
			line += " on probation"
		}
		if r.Undone != "" {
			line += " undone"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestRecord(t *testing.T) {
	applied := func(n int) history.Current { return history.Current{Text: file(n)} }
	pending := func(n int) history.Current { return history.Current{Text: file(n), OnProbation: true} }
	undone := func(n int) history.Current { return history.Current{Text: file(n), Undone: "it harmed the fleet"} }
	for name, test := range map[string]struct {
		steps []history.Current
		want  []string
	}{
		"on probation":               {[]history.Current{pending(1)}, []string{"1", "2 0>1 on probation"}},
		"two edits pass together":    {[]history.Current{pending(1), pending(2), applied(2)}, []string{"1", "2 0>1", "3 1>2"}},
		"and are undone together":    {[]history.Current{pending(1), undone(2)}, []string{"1", "2 0>1 undone", "3 1>2 undone"}},
		"accepted after its undoing": {[]history.Current{undone(1), applied(1)}, []string{"1", "2 0>1 undone", "3 0>1"}},
		"rolled back after it":       {[]history.Current{undone(1), applied(0)}, []string{"1", "2 0>1 undone", "3"}},
		"on the last good":           {[]history.Current{applied(1), {}}, []string{"1", "2 0>1"}},
		"a failed start in between":  {[]history.Current{pending(1), {}}, []string{"1", "2 0>1 undone"}},
	} {
		h := history.History{}
		for _, step := range append([]history.Current{applied(0)}, test.steps...) {
			recorder().Record(h, step)
			recorder().Record(h, step) // Every reconcile records again.
		}
		if diff := cmp.Diff(test.want, summarize(h)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnAdmissionNamesTheAuthorOfOneRevisionOnly(t *testing.T) {
	h, r := history.History{}, recorder()
	r.Record(h, history.Current{Text: file(0)})
	// The report arrives after the revision is recorded.
	r.Admissions = []configstatus.Admission{{File: configstatus.Digest(file(0)), User: "ana", Time: r.Now.Add(-time.Second)}}
	for _, verbosity := range []int{0, 1, 0} {
		r.Now = r.Now.Add(time.Hour)
		r.Record(h, history.Current{Text: file(verbosity)})
	}
	if revisions, _ := h.Revisions(); revisions[0].Author != "ana" || revisions[1].Author != "" || revisions[2].Author != "" {
		t.Errorf("got %+v", revisions)
	}
}

func TestAUTF16FileIsKeptAsText(t *testing.T) {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(file(1))
	h := history.History{}
	recorder().Record(h, history.Current{Text: encoded})
	if revisions, _ := h.Revisions(); err != nil || revisions[0].Text != string(file(1)) || revisions[0].File != configstatus.Digest(encoded) {
		t.Errorf("got %+v, %v", revisions, err)
	}
}

func TestTrimKeepsTheRevisionInForce(t *testing.T) {
	h := history.History{}
	for _, undone := range []string{"", "", "harm", "harm", "harm"} {
		h.Put(history.Revision{Undone: undone})
	}
	h.Trim(3)
	if diff := cmp.Diff([]string{"2", "4 undone", "5 undone"}, summarize(h)); diff != "" {
		t.Error(diff)
	}
}

func TestLargeFilesNeverOverfillTheConfigMap(t *testing.T) {
	h := history.History{}
	for _, size := range []int{400 << 10, 400 << 10, 400 << 10, 1 << 20} {
		h.Put(history.Revision{Text: strings.Repeat("#", size)})
		h.Trim(20)
	}
	if revisions, _ := h.Revisions(); len(revisions) != 3 || revisions[0].Number != 2 || revisions[2].Text != "" {
		t.Errorf("it keeps %v", summarize(h))
	}
}

func TestLineage(t *testing.T) {
	// Each letter is a revision's text, and a capital was undone.
	for edits, want := range map[string]string{
		"abc": "abc", "abcb": "ab", "abcba": "a", "abCb": "ab", "abac": "ac", "abacb": "acb", "abA": "b", "abcdB": "acd", "aBc": "ac",
	} {
		var revisions []history.Revision
		for _, letter := range strings.Split(edits, "") {
			revision := history.Revision{Text: strings.ToLower(letter)}
			if revision.Text != letter {
				revision.Undone = "harm"
			}
			revisions = append(revisions, revision)
		}
		got := ""
		for _, revision := range history.Lineage(revisions, func(r history.Revision) string { return r.Text }) {
			got += revision.Text
		}
		if got != want {
			t.Errorf("%s leads through %s, want %s", edits, got, want)
		}
	}
}
