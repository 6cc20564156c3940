package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenderfleet/tender/internal/cli/command"
)

// choosingFlags say what a command acts on or reads. Someone who gives two values means both, so the first must not be dropped in silence.
var choosingFlags = []string{"cluster", "selector", "release", "provider", "filename", "kustomize", "chart", "config", "hub-ca", "pull-secret"}

// refuseRepeats makes each of the choosingFlags that takes one value refuse a second, in a command and in all below it.
func refuseRepeats(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		_, repeatable := flag.Value.(*command.RepeatedString)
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
