package command

import (
	"strings"
)

// RepeatedString is a string flag that keeps every value that it is given.
type RepeatedString []string

func (r *RepeatedString) String() string { return strings.Join(*r, ",") }

// Type implements pflag.Value.
func (*RepeatedString) Type() string { return "string" }

// Set implements pflag.Value.
func (r *RepeatedString) Set(value string) error {
	if value != "" {
		*r = append(*r, value)
	}
	return nil
}

// OrNone returns the values, or one empty value if there are none.
func (r RepeatedString) OrNone() []string {
	if len(r) == 0 {
		return []string{""}
	}
	return r
}
