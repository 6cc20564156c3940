package compat_test

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/test/harness"
)

func TestTheCommandsAndFlagsAreCompatible(t *testing.T) {
	// Each binary's sample shows that its help was understood.
	for name, sample := range map[string]struct{ command, flag string }{"tender": {"tender", "config"}, "tenderctl": {"tenderctl cluster join", "hub-ca"}} {
		before, after := readCommands(name, helpOf(t, harness.Baseline.Binary(t, name))), readCommands(name, helpOf(t, harness.Binary(t, name)))
		if before[sample.command][sample.flag].valueType == "" {
			t.Fatalf("the baseline's help was misread: %s has the flags %v", sample.command, before[sample.command])
		}
		reportBreaks(t, commandBreaks(before, after))
	}
}

// helpFunc returns what a program prints for --help after the given subcommands.
type helpFunc func(subcommands []string) string

func helpOf(t *testing.T, program string) helpFunc {
	return func(subcommands []string) string {
		out := harness.Run(t, nil, "", program, append(slices.Clone(subcommands), "--help")...)
		return out.OK(t) + out.Stderr
	}
}

// flagSpec is what a script can rely on in a flag. The valueType of a boolean flag is empty.
type flagSpec struct{ shorthand, valueType, defaultValue string }

// commandSet has the flags, by name, of each command, such as "tenderctl cluster join".
type commandSet map[string]map[string]flagSpec

var (
	subcommandList = regexp.MustCompile(`(?m)^Available Commands:\n((?:  .*\n)+)`)
	// flagEntry matches a flag as pflag or the flag package prints it, with the further lines of its description.
	flagEntry    = regexp.MustCompile(`(?m)^  (?:-(\w), -|    -)?-(\w[\w-]*)(?: (\S+))?(.*(?:\n(?:    \t| {8}).*)*)`)
	flagDefault  = regexp.MustCompile(`\(default ([^()]*)\)$`)
	flagsHeading = regexp.MustCompile(`(?m)^Flags:$`)
)

// readCommands walks a program's help. It runs the binaries rather than import their code, so that it sees what users see.
func readCommands(program string, help helpFunc, subcommands ...string) commandSet {
	text := help(subcommands)
	flagsText := text
	if start := flagsHeading.FindStringIndex(text); start != nil {
		flagsText = text[start[0]:] // The examples above it may have lines that look like flags.
	}
	flags := map[string]flagSpec{}
	for _, entry := range flagEntry.FindAllStringSubmatch(flagsText, -1) {
		spec := flagSpec{shorthand: entry[1], valueType: entry[3]}
		if match := flagDefault.FindStringSubmatch(entry[4]); match != nil {
			spec.defaultValue = match[1]
		}
		flags[entry[2]] = spec
	}

	commands := commandSet{strings.Join(append([]string{program}, subcommands...), " "): flags}
	if list := subcommandList.FindStringSubmatch(text); list != nil {
		for line := range strings.Lines(list[1]) {
			maps.Copy(commands, readCommands(program, help, append(slices.Clone(subcommands), strings.Fields(line)[0])...))
		}
	}
	return commands
}

func commandBreaks(before, after commandSet) (findings []string) {
	for command, flags := range before {
		if after[command] == nil {
			findings = append(findings, command+": the command was removed")
			continue
		}
		for name, old := range flags {
			report := func(format string, args ...any) {
				findings = append(findings, fmt.Sprintf("%s --%s: ", command, name)+fmt.Sprintf(format, args...))
			}
			switch current, exists := after[command][name]; {
			case !exists:
				report("the flag was removed")
			case current.valueType != old.valueType:
				report("the type changed from %q to %q", old.valueType, current.valueType)
			case current.defaultValue != old.defaultValue:
				report("the default changed from %q to %q", old.defaultValue, current.defaultValue)
			case old.shorthand != "" && current.shorthand != old.shorthand:
				report("the shorthand -%s was removed", old.shorthand)
			}
		}
	}
	return findings
}

// sampleCobraProgram has the command `ctl cluster join`, which the edit may change.
func sampleCobraProgram(t *testing.T, edit func(root, join *cobra.Command)) commandSet {
	return readCommands("ctl", func(subcommands []string) string {
		root, cluster := &cobra.Command{Use: "ctl"}, &cobra.Command{Use: "cluster"}
		join := &cobra.Command{Use: "join", Run: func(*cobra.Command, []string) {}}
		root.PersistentFlags().String("context", "", "The context")
		join.Flags().StringP("selector", "l", "", "The labels")
		join.Flags().Duration("timeout", time.Minute, "How long to wait,\nat most")
		join.Flags().Bool("wait", true, "Whether to wait")
		root.AddCommand(cluster)
		cluster.AddCommand(join)
		edit(root, join)

		var text strings.Builder
		root.SetOut(&text)
		root.SetArgs(append(slices.Clone(subcommands), "--help"))
		harness.Must(t, root.Execute())
		return text.String()
	})
}

func TestTheCommandCheckCatchesBreaks(t *testing.T) {
	type command = *cobra.Command
	before := sampleCobraProgram(t, func(_, _ command) {})
	for name, test := range map[string]struct {
		edit func(root, join command)
		want string
	}{
		"a new flag":          {func(_, join command) { join.Flags().Bool("all", false, "Every one") }, ""},
		"a new description":   {func(_, join command) { join.Flag("timeout").Usage = "The limit" }, ""},
		"a renamed command":   {func(_, join command) { join.Use = "add" }, "ctl cluster join: the command was removed"},
		"a removed flag":      {func(_, join command) { join.ResetFlags() }, "ctl cluster join --wait: the flag was removed"},
		"a removed root flag": {func(root, _ command) { root.ResetFlags() }, "ctl cluster join --context: the flag was removed"},
		"a removed shorthand": {func(_, join command) { join.Flag("selector").Shorthand = "" }, "--selector: the shorthand -l was removed"},
		"another default":     {func(_, join command) { join.Flag("timeout").DefValue = "5s" }, `--timeout: the default changed from "1m0s" to "5s"`},
		"a flag turned off":   {func(_, join command) { join.Flag("wait").DefValue = "false" }, "--wait: the default changed"},
		"another type":        {func(_, join command) { join.Flag("selector").Value = join.Flag("timeout").Value }, "--selector: the type changed"},
	} {
		t.Run(name, func(t *testing.T) { wantFinding(t, commandBreaks(before, sampleCobraProgram(t, test.edit)), test.want) })
	}

	t.Run("the flag package", func(t *testing.T) {
		program := func(name, defaultValue string) commandSet {
			var text strings.Builder
			flags := flag.NewFlagSet("manager", flag.ContinueOnError)
			flags.SetOutput(&text)
			flags.String(name, defaultValue, "the configuration `file`")
			flags.PrintDefaults()
			return readCommands("manager", func([]string) string { return text.String() })
		}
		before := program("config", "/etc/a.yaml")
		wantFinding(t, commandBreaks(before, program("config", "/etc/a.yaml")), "")
		wantFinding(t, commandBreaks(before, program("settings", "/etc/a.yaml")), "manager --config: the flag was removed")
		wantFinding(t, commandBreaks(before, program("config", "/etc/b.yaml")), "manager --config: the default changed")
	})
}
