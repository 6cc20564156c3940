package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/tenderfleet/tender/internal/cli"
	"github.com/tenderfleet/tender/internal/config"
)

func tenderctlPage(loader config.Loader) []byte {
	root := cli.New(loader, genericiooptions.NewTestIOStreamsDiscard())
	p := newPage("tenderctl reference", "Every command finds the hub as `kubectl` does, and takes its connection flags, such as\n"+
		"`--kubeconfig`, `--context` and `--namespace`. `tenderctl completion` prints a script for your shell.")
	commands := leaves(root)
	p.table("Command", "What it does")
	for _, cmd := range commands {
		p.row("[`"+strings.TrimPrefix(cmd.CommandPath(), root.Name()+" ")+"`](#"+strings.ReplaceAll(cmd.CommandPath(), " ", "-")+")", prose(cmd.Short))
	}
	for _, cmd := range commands {
		p.block("## %s", cmd.CommandPath())
		p.block("```text\n%s\n```", cmd.UseLine())
		if cmd.Long != "" {
			p.block("%s", prose(strings.TrimSpace(cmd.Long)))
		} else {
			p.block("%s.", prose(cmd.Short))
		}
		flagTable(p, cmd.NonInheritedFlags())
		if cmd.Example != "" {
			p.block("```sh%s\n```", strings.ReplaceAll("\n"+strings.Trim(cmd.Example, "\n"), "\n  ", "\n"))
		}
	}
	return p.Bytes()
}

// leaves returns the commands that have no subcommands.
func leaves(parent *cobra.Command) []*cobra.Command {
	var commands []*cobra.Command
	for _, cmd := range parent.Commands() {
		if cmd.HasAvailableSubCommands() {
			commands = append(commands, leaves(cmd)...)
		} else if cmd.IsAvailableCommand() {
			commands = append(commands, cmd)
		}
	}
	return commands
}

func flagTable(p *page, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	p.table("Flag", "Default", "Meaning")
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		placeholder, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + placeholder)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		value := flag.DefValue
		if value == "false" || value == "[]" {
			value = ""
		}
		p.row(code(name), code(value), prose(usage))
	})
}
