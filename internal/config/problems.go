package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenderfleet/tender/internal/kube/message"
)

// maxProblems keeps the error short enough for a status or a log line, even if the file is no configuration at all.
const maxProblems = 100

// Problem is one fault in a configuration.
type Problem struct {
	// Line counts from 1. It is 0 if the fault is not in the text, as with a default.
	Line int
	// Path is empty for a fault of the whole text.
	Path  string
	Cause string
}

// String returns one line, whatever the text held.
func (p Problem) String() string {
	text := p.Cause
	if p.Path != "" {
		text = maskLine(message.Shorten(p.Path, 200)) + ": " + text
	}
	if p.Line > 0 {
		text = fmt.Sprintf("line %d: %s", p.Line, text)
	}
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(text)
}

// Problems is everything that is wrong with a configuration, in the order of its lines.
type Problems []Problem

// Error returns a line for each problem.
func (p Problems) Error() string { return strings.Join(p.lines(), "\n") }

func (p Problems) lines() []string {
	var lines []string
	for _, problem := range p.sorted() {
		lines = append(lines, problem.String())
	}
	return lines
}

func (p Problems) sorted() Problems {
	return slices.SortedStableFunc(slices.Values(p), func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
}

// problemList collects problems and warnings, and knows the line of each path.
type problemList struct {
	source             *source
	problems, warnings Problems
	omitted            int
	// lines and origins have canonical paths as keys. An origin is the path that
	// a field had in the text, before conversions moved it.
	lines   map[string]int
	origins map[string]string
	// refused holds the paths whose values could not be decoded, so that validation does not also complain about the defaults left there.
	refused map[string]bool
	// unknown holds the values of keys that no field has, as JSON.
	unknown map[string]string
}

func newProblemList(src *source) *problemList {
	return &problemList{source: src, lines: map[string]int{}, origins: map[string]string{}, refused: map[string]bool{}, unknown: map[string]string{}}
}

func (f *problemList) full() bool { return len(f.problems) >= maxProblems }

func (f *problemList) record(problem Problem) {
	if f.full() {
		f.omitted++
	} else if !slices.Contains(f.problems, problem) {
		f.problems = append(f.problems, problem)
	}
}

// refuse records that the value at a path cannot be used.
func (f *problemList) refuse(path *field.Path, format string, args ...any) {
	f.add(path.String(), fmt.Sprintf(format, args...))
	f.refused[canonicalPath(path.String())] = true
}

func (f *problemList) add(path, cause string) {
	for at := canonicalPath(path); at != ""; at = parentOf(at) {
		if f.refused[at] {
			return
		}
	}
	f.record(f.problemAt(path, cause))
}

func (f *problemList) warn(problem Problem) {
	if len(f.warnings) < maxProblems {
		f.warnings = append(f.warnings, problem)
	}
}

// problemAt returns a Problem on the line of a path or, if the text lacks that key, on the line of the nearest enclosing section.
func (f *problemList) problemAt(path, cause string) Problem {
	for at := canonicalPath(path); at != ""; at = parentOf(at) {
		if origin, moved := f.origins[at]; moved {
			return Problem{Line: f.lines[canonicalPath(origin)], Path: origin, Cause: "as " + path + ": " + cause}
		}
		if line, ok := f.lines[at]; ok {
			return Problem{Line: line, Path: path, Cause: cause}
		}
	}
	return Problem{Path: path, Cause: cause}
}

var quotedWord = regexp.MustCompile(`"([^"]*)"`)

// addAll records the errors of a validation rule, worded like the loader's own errors.
func (f *problemList) addAll(errs field.ErrorList) {
	for _, err := range errs {
		text, isText := err.BadValue.(string)
		switch {
		case err.Type == field.ErrorTypeNotSupported && isText:
			var supported []string
			for _, match := range quotedWord.FindAllStringSubmatch(err.Detail, -1) {
				supported = append(supported, match[1])
			}
			f.add(err.Field, quote(text)+" is not supported: "+suggestChoice(text, supported))
		case err.Type == field.ErrorTypeInvalid && isText:
			f.add(err.Field, quote(text)+" is not valid: "+err.Detail)
		default:
			body := message.Shorten(err.ErrorBody(), 500)
			f.add(err.Field, strings.ToLower(body[:1])+body[1:])
		}
	}
}

func (f *problemList) err() error {
	if len(f.problems) == 0 {
		return nil
	}
	problems := f.problems.sorted()
	if f.omitted > 0 {
		problems = append(problems, Problem{Line: problems[len(problems)-1].Line, Cause: fmt.Sprintf("and %d more problems", f.omitted)})
	}
	return problems
}

// canonicalPath normalizes a path, because a validation rule may name a map's entry as a[b] or as a.b.
func canonicalPath(path string) string {
	return strings.ReplaceAll(strings.ReplaceAll(path, "[", "."), "]", "")
}

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

func joinPath(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// suggestChoice returns advice for someone who wrote word, which is not one of the choices.
func suggestChoice(word string, choices []string) string {
	if name, ok := closestChoice(word, choices); ok {
		return fmt.Sprintf("did you mean %q?", name)
	}
	if len(choices) == 0 {
		return "remove it"
	}
	return "use one of " + strings.Join(choices, ", ")
}

// closestChoice returns the choice that word is most likely a typo of.
func closestChoice(word string, choices []string) (string, bool) {
	word = strings.ToLower(message.Shorten(word, 100))
	best, least := "", max(3, len(word)/3+1)
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(choice))
		if distance < least && distance < len(choice) {
			best, least = choice, distance
		}
	}
	return best, best != ""
}

func quote(text string) string { return strconv.Quote(message.Shorten(text, 80)) }
