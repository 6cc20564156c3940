package docs_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/tenderfleet/tender/internal/cli"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
)

// invocation finds tenderctl's arguments, up to where the shell takes over again.
var invocation = regexp.MustCompile(`(?m)(?:^|[ /(])tenderctl ([^|;&>#)\n]+)`)

func TestTheCommandsAndFlagsThatPagesNameExist(t *testing.T) {
	root := cli.New(builtin.Loader(), genericiooptions.NewTestIOStreamsDiscard())
	root.InitDefaultCompletionCmd()
	for _, p := range pages(t) {
		texts := codeSpans(p.prose...)
		for _, b := range p.blocks {
			if b.language == "sh" || b.language == "bash" || b.language == "shell" {
				texts = append(texts, strings.ReplaceAll(b.text, "\\\n", " "))
			}
		}
		for _, match := range invocation.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
			if err := checkInvocation(root, strings.Fields(match[1])); err != nil {
				t.Errorf("%s: tenderctl %s: %v", p.path, match[1], err)
			}
		}
	}
}

func checkInvocation(root *cobra.Command, args []string) error {
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	if cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
		return fmt.Errorf("%s has no command %s", cmd.CommandPath(), rest[0])
	}
	cmd.InitDefaultHelpFlag()
	for _, arg := range rest {
		flag, _, _ := strings.Cut(arg, "=")
		if name, isFlag := strings.CutPrefix(flag, "--"); isFlag && cmd.Flag(name) == nil {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), flag)
		}
	}
	return nil
}
