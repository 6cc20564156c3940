package config

import (
	"fmt"
	"slices"
	"strings"
)

// Merge brings a user's text, of any version, to this release. A value that is
// still at its default in oldDefaults, the default file of the release that the
// text was written for, follows the new default. The user's other values and
// comments stay, and every field is written out. With no oldDefaults, every
// value stays. The warnings name each value that was dropped or changed.
func (l Loader) Merge(userText, oldDefaults []byte) (merged []byte, warnings []string, err error) {
	shipped := map[string]bool{}
	for _, line := range commentLines(string(l.DefaultFile())) {
		shipped[line] = true
	}
	var old *partialResult
	if len(oldDefaults) > 0 {
		// Only its values matter, so it need not pass this release's rules.
		if old, err = l.read(oldDefaults); err != nil {
			return nil, nil, fmt.Errorf("reading the earlier release's defaults: %w", err)
		}
		for _, line := range commentLines(old.source.text) {
			shipped[line] = true
		}
	}
	r, result, err := l.readWithNewDefaults(userText, old, true)
	if err != nil && old != nil {
		// A new default may break a rule that ties it to one of the user's values.
		conflict := err
		if r, result, err = l.readWithNewDefaults(userText, old, false); err == nil {
			result.Warnings = append(result.Warnings,
				"no value follows a new default, since that would give: "+strings.ReplaceAll(conflict.Error(), "\n", "; "))
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return l.print(r.document, r.userComments(shipped)), result.Warnings, nil
}

// readWithNewDefaults reads the user's text. With newDefaults, each value that is still at its old default gets the new one.
func (l Loader) readWithNewDefaults(userText []byte, old *partialResult, newDefaults bool) (*partialResult, *Result, error) {
	r, err := l.read(userText)
	if err != nil {
		return nil, nil, err
	}
	if old != nil {
		r.dropRetiredDefaults(old)
	}
	if old != nil && newDefaults {
		was, now := settingsOf(old.document.Value, "", ""), settingsOf(l.newDocument().Value, "", "")
		for i, s := range settingsOf(r.document.Value, "", "") {
			if s.text() == was[i].text() && s.text() != now[i].text() {
				r.warn(r.problemAt(s.Path, fmt.Sprintf("follows the new default, from %s to %s", s.text(), now[i].text())))
				s.value.Set(now[i].value)
			}
		}
	}
	result, err := r.finish()
	return r, result, err
}

// dropRetiredDefaults drops the fields that only the other release has, if the user left them at that release's defaults.
func (r *partialResult) dropRetiredDefaults(old *partialResult) {
	r.problems = slices.DeleteFunc(r.problems, func(p Problem) bool {
		value, unknown := r.unknown[p.Path]
		if !unknown || value != old.unknown[p.Path] {
			return false
		}
		r.warn(Problem{Line: p.Line, Path: p.Path, Cause: "dropped: this release has no such field, and it was at its default"})
		return true
	})
}

// userComments returns the comments that the user wrote, at the places that their fields have now.
func (r *partialResult) userComments(shipped map[string]bool) commentList {
	comments := commentsOf(r.source, shipped)
	for i := range comments {
		for to, from := range r.origins {
			if canonicalPath(from) == comments[i].path {
				comments[i].path = to
				break
			}
		}
	}
	return comments
}
