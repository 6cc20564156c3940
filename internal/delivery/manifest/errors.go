package manifest

import "fmt"

// Place is where an object, or one of its fields, is written in a SyncedObject.
type Place struct {
	// Field is a path such as spec.manifests or spec.objects[2].
	Field string
	// Document and Line count from 1 within spec.manifests or spec.archive, and are 0 elsewhere.
	Document, Line int
}

func (p Place) String() string {
	switch {
	case p.Document > 0:
		return fmt.Sprintf("%s, document %d, line %d", p.Field, p.Document, p.Line)
	case p.Line > 0:
		return fmt.Sprintf("%s, line %d", p.Field, p.Line)
	}
	return p.Field
}

// Error says why a SyncedObject is invalid, and where.
type Error struct {
	Place
	// Cause says what is wrong and what to do.
	Cause string
	// First is the earlier definition of an object that is defined twice.
	First *Place
}

func (e *Error) Error() string {
	if e.First != nil {
		return fmt.Sprintf("%s: %s (the first is at %s)", e.Place, e.Cause, e.First)
	}
	return fmt.Sprintf("%s: %s", e.Place, e.Cause)
}

// Errorf returns an *Error about a field of a SyncedObject.
func Errorf(field, format string, args ...any) error {
	return &Error{Place: Place{Field: field}, Cause: fmt.Sprintf(format, args...)}
}
