package sheet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
)

// read returns a line for each Cluster of a file, and its problems and warnings.
func read(t *testing.T, text string, existing []fleetv1.Cluster, mappings ...string) (clusters, problems []string, warnings string) {
	t.Helper()
	headings := Headings{InUse: TargetsOf(existing)}
	for _, mapping := range mappings {
		if err := headings.Map(mapping); err != nil {
			t.Fatal(err)
		}
	}
	table, err := Read([]byte(text), headings)
	if err != nil {
		return nil, []string{err.Error()}, ""
	}
	for change := range table.Changes("stores", existing) {
		c := change.After
		clusters = append(clusters, fmt.Sprintf("%s %s %s %v %v", c.Name, c.Spec.Type, c.Spec.TimeZone, c.Labels, c.Spec.Values))
	}
	for _, problem := range table.Problems {
		problems = append(problems, problem.String())
	}
	return clusters, problems, strings.Join(table.Warnings, "\n")
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	const (
		header = "name,timeZone,label:region,value:store,value:city\n"
		first  = "a,Europe/Berlin,emea,0042,Köln\n"
		second = "b,,amer,0107,\"Washington, \"\"DC\"\"\"\n"
		clean  = header + first + second
	)
	want := []string{"a edge Europe/Berlin map[region:emea] map[city:Köln store:0042]", `b edge  map[region:amer] map[city:Washington, "DC" store:0107]`}
	separatedBy := func(separator string) string {
		return strings.NewReplacer(", ", ", ", ",", separator).Replace(clean)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(separatedBy("\t"), "\n", "\r\n"))
	for name, text := range map[string]string{
		"clean":                     clean,
		"semicolons":                separatedBy(";"),
		"tabs":                      separatedBy("\t"),
		"a byte order mark":         "\ufeff" + clean,
		"UTF-16":                    utf16,
		"CRLF":                      strings.ReplaceAll(clean, "\n", "\r\n"),
		"no last line end":          strings.TrimSpace(clean),
		"a title":                   "Our shops, spring,,,\nName\n\n" + clean,
		"Excel's separator line":    "sep=;\n" + separatedBy(";"),
		"empty rows":                header + "\n,,,,\n" + first + " , , , , \n" + second + "\n\n",
		"empty columns":             strings.ReplaceAll(clean, "\n", ",,\n"),
		"headings in capitals":      strings.ToUpper(header) + first + second,
		"headings as in a sentence": "Name,Time zone,Label: Region,Value: Store,Value: City\n" + first + second,
		"spaces around cells":       separatedBy(" , "),
		"zeros that Excel keeps":    strings.Replace(clean, "0042", `="0042"`, 1),
		"that formula in quotes":    strings.Replace(clean, "0042", `"=""0042"""`, 1),
		"every column of a sheet":   strings.ReplaceAll("Shops\n\n\n\n\n"+clean, "\n", strings.Repeat(",", 16_384)+"\n"),
		"two files joined":          header + first + "\ufeff" + header + second,
	} {
		if got, problems, _ := read(t, text, nil); !slices.Equal(got, want) || problems != nil {
			t.Errorf("with %s, got %q and the problems %q", name, got, problems)
		}
	}
}

func TestEveryCauseIsNamedWithItsRowAndColumn(t *testing.T) {
	existing := []fleetv1.Cluster{*build.Cluster("stores", "old", "store=0042", "version=1.10"), *build.Cluster("stores", "0042")}
	for _, test := range []struct {
		text string
		want []string
	}{
		{"Shops\nname,timeZone,label:region,value:note\nShop 1,CEST,emea,\"two\nlines\"\n\nb,,North America,\n,,emea,\nb,,,\n", []string{
			`row 3, column A (name): "Shop 1" cannot be a Cluster's name`, `row 3, column B (timeZone): "CEST" is no time zone`,
			`row 5, column C (label:region): "North America" cannot be a label's value`,
			"row 6, column A (name): the name is empty", "row 7, column A (name): b is in row 5 too",
		}},
		{"name,value:city\na,Washington, DC\n", []string{`row 2, column C: "DC" is under no heading`}},
		{"name,value:city\na,\"Köln\nb,Bonn\n", []string{"row 2, column B (value:city): a quote is not closed"}},
		{"name,lable:ring,label:a,LABEL:a,value:b c\na,,,,\n", []string{
			"row 1, column B (lable:ring): the heading looks misspelt", "row 1, column D (LABEL:a): an earlier column is label:a too",
			`row 1, column E (value:b c): "b c" cannot be used`,
		}},
		{"name,value:store,value:tills\na,4\n", []string{"row 2, column C (value:tills): the row ends before this column"}},
		{"name,value:a,value:b\na,1,2\nname,value:b,value:a\nb,2,1\n", []string{"row 3: it is a second header"}},
		{"name,type\nold,GKE\nnew,gke\n", []string{"row 2, column B (type): the Cluster has the type edge", "row 3, column B (type): write the type as GKE"}},
		{"name,value:a\na," + strings.Repeat("x", maxCell+1), []string{"row 2, column B (value:a): the cell is over the limit"}},
		{"name,value:a,value:b\na,1.23457E+11,\"1,2E-05\"\n", []string{`row 2, column B (value:a): a spreadsheet has changed the number`}},
		{"name,value:a\na,#REF!\n", []string{`row 2, column B (value:a): the cell has a spreadsheet's error`}},
		{"name,value:store,label:version\nold,42,1.1\n", []string{"row 2, column B (value:store): a spreadsheet has dropped"}},
		{"name\n42\n", []string{"row 2, column A (name): a spreadsheet has dropped"}},
		{"name\na" + strings.Repeat(",", 1<<20), []string{"it has more than 20000 columns"}},
		{wide(250, 100_000), []string{"it has more than 5000000 cells"}},
		{"store,region\na,emea\n", []string{"it has no header with a column called name"}},
		{"PK\x03\x04", []string{"it is a workbook"}},
		{"name,value:city\na,K\xf6ln\n", []string{"UTF-8"}},
		{"name\n" + strings.Repeat("a\n", MaxRows+1), []string{"it has more than 100000 rows"}},
	} {
		if _, got, _ := read(t, test.text, existing); !slices.EqualFunc(got, test.want, strings.Contains) {
			t.Errorf("%.80q has the problems\n%s\nwant\n%s", test.text, strings.Join(got, "\n"), strings.Join(test.want, "\n"))
		}
	}
}

// wide returns a file with that many values in each row.
func wide(values, rows int) string {
	header := "name"
	for i := range values {
		header += fmt.Sprint(",value:v", i)
	}
	return header + strings.Repeat("\na"+strings.Repeat(",1", values), rows)
}

func TestAFormulaKeepsANumberAsItIsWritten(t *testing.T) {
	existing := []fleetv1.Cluster{*build.Cluster("stores", "a", "b=0042")}
	got, problems, _ := read(t, `name,value:a,value:b,value:c,value:d`+"\n"+`a,="1E+11","=""42""",1E11,"=""5"""" x"""`, existing)
	if !slices.Equal(got, []string{`a edge  map[b:0042] map[a:1E+11 b:42 c:1E11 d:5" x]`}) || problems != nil {
		t.Errorf("got %q and the problems %q", got, problems)
	}
}

func TestColumnsThatAreLeftOutAreNotKept(t *testing.T) {
	header := "name"
	for i := range 16_383 {
		header += fmt.Sprint(",C", i)
	}
	table, err := Read([]byte(header+"\na"+strings.Repeat(",", 16_383)), Headings{})
	if err != nil {
		t.Fatal(err)
	}
	if cells := table.Rows[0].Cells; len(cells) != 1 || len(table.Warnings) > 11 {
		t.Errorf("it has %d cells and %d warnings", len(cells), len(table.Warnings))
	}
}

func TestTheMostRowsThatAreAllowedAreRead(t *testing.T) {
	if table, err := Read([]byte("name\n"+strings.Repeat("a\n", MaxRows)), Headings{}); err != nil || len(table.Rows) != MaxRows {
		t.Errorf("the error is %v", err)
	}
}

func TestHeadingsOfTheUsersOwnAreMappedOrLeftOut(t *testing.T) {
	const text = "Store no.;Name;Region;Manager;Phone\n0042;High Street;emea;x;1\n"
	got, problems, warnings := read(t, text, nil, "store  no.=name", "Region=label:region", "Phone=-")
	if !slices.Equal(got, []string{"0042 edge  map[region:emea] map[]"}) || problems != nil {
		t.Errorf("got %q and the problems %q", got, problems)
	}
	if !strings.Contains(warnings, `"Manager" is left out`) || strings.Contains(warnings, "Phone") {
		t.Errorf("the warnings are:\n%s", warnings)
	}
	if _, problems, _ = read(t, text, nil, "Store no.=name", "Zone=timeZone"); len(problems) != 1 || !strings.Contains(problems[0], `no column "zone"`) {
		t.Errorf("a mapping of a heading that is not there gives %q", problems)
	}
}

func TestOnlyWhatHasAColumnChanges(t *testing.T) {
	existing := []fleetv1.Cluster{{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"ring": "lab", "owner": "retail"}},
		Spec:       fleetv1.ClusterSpec{Type: "rack", TimeZone: "Asia/Tokyo", Values: map[string]string{"storeID": "1", "tills": "2"}},
	}}
	got, problems, warnings := read(t, "NAME,TYPE,LABEL:RING,VALUE:STOREID\na,,,0042\n", existing)
	if !slices.Equal(got, []string{"a rack Asia/Tokyo map[owner:retail] map[storeID:0042 tills:2]"}) || problems != nil {
		t.Errorf("got %q and the problems %q", got, problems)
	}
	if !strings.Contains(warnings, "is read as value:storeID") {
		t.Errorf("the warnings are:\n%s", warnings)
	}
}
