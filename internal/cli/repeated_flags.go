package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// repeatedString is a string flag that keeps every value that it is given.
type repeatedString []string

func (r *repeatedString) String() string { return strings.Join(*r, ",") }

func (*repeatedString) Type() string { return "string" }

func (r *repeatedString) Set(value string) error {
	if value != "" {
		*r = append(*r, value)
	}
	return nil
}

// orNone returns the values, or one empty value if there are none.
func (r repeatedString) orNone() []string {
	if len(r) == 0 {
		return []string{""}
	}
	return r
}

// choosingFlags say what a command acts on or reads. Someone who gives two values means both, so the first must not be dropped in silence.
var choosingFlags = []string{"cluster", "selector", "release", "provider", "filename", "kustomize", "chart", "config", "hub-ca", "pull-secret"}

// refuseRepeats makes each of the choosingFlags that takes one value refuse a second, in a command and in all below it.
func refuseRepeats(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		_, repeatable := flag.Value.(*repeatedString)
		if !repeatable && flag.Value.Type() == "string" && slices.Contains(choosingFlags, flag.Name) {
			flag.Value = singleString{flag.Value, flag}
		}
	})
	for _, below := range cmd.Commands() {
		refuseRepeats(below)
	}
}

type singleString struct {
	pflag.Value
	flag *pflag.Flag
}

func (s singleString) Set(value string) error {
	if s.flag.Changed && value != s.String() {
		return fmt.Errorf("it takes one value, and has %q already: give it once", s.String())
	}
	return s.Value.Set(value)
}
