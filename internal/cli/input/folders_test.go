package input

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/tenderfleet/tender/internal/cli/command"
)

func TestLinkedFoldersAreFollowedOnce(t *testing.T) {
	for name, test := range map[string]struct {
		// links are each written as link>target.
		links, paths string
		flat         bool
		// want has the names of the objects that are read, in order.
		want, wantMessage string
	}{
		"a folder outside":          {links: "app/common>../shared", want: "a z s d"},
		"named like a manifest":     {links: "app/common.yaml>../shared", want: "a z s d"},
		"a link in a linked folder": {links: "app/common>../shared/deep shared/deep/more>../../other", want: "a z d o"},
		"a link to a link":          {links: "app/common>../hop hop>other", want: "a z o"},
		"loops":                     {links: "app/self>. app/sub/up>.. app/common>../shared shared/back>../app", want: "a z s d"},
		"the parent":                {links: "app/up>..", want: "a z o s d"},
		"two links to one folder":   {links: "app/one>../other app/two>../other", want: "a z o"},
		"a folder inside":           {links: "app/0>sub", want: "a z"},
		"a folder that is given":    {links: "app/common>../other", paths: "app other", want: "a z o"},
		"a file and its folder":     {links: "app/o.yaml>../other/o.yaml app/common>../other", want: "a o z"},
		"the path is a link":        {links: "current>app", paths: "current", want: "a z"},
		"a hidden link":             {links: "app/.common>../shared", want: "a z"},
		"without -R":                {links: "app/common>../shared", flat: true, want: "a", wantMessage: "leaving out the folder app/common"},
		"a link to itself":          {links: "app/self>self", want: "a z", wantMessage: "leaving out the link app/self"},
		"a missing folder":          {links: "app/common>../gone", wantMessage: "the link app/common cannot be followed"},
		"a missing manifest":        {links: "app/b.yaml>gone.yaml", flat: true, wantMessage: "the link app/b.yaml cannot be followed"},
		"a missing README":          {links: "app/README.md>gone.md", want: "a z", wantMessage: "leaving out the link app/README.md"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, file := range []string{"app/a", "app/sub/z", "shared/a-s", "shared/deep/d", "other/o"} {
				manifest := []byte(namespaceNamed(file[len(file)-1:]))
				if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file+".yaml", manifest, 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			for _, pair := range strings.Fields(test.links) {
				link, target, _ := strings.Cut(pair, ">")
				if err := os.Symlink(target, link); err != nil {
					t.Fatal(err)
				}
			}
			paths := strings.Fields(test.paths)
			if len(paths) == 0 {
				paths = []string{"app"}
			}

			var messages bytes.Buffer
			var names []string
			if files, err := readManifests(&command.Env{IOStreams: genericiooptions.IOStreams{ErrOut: &messages}}, paths, !test.flat); err != nil {
				fmt.Fprint(&messages, err)
			} else {
				for _, match := range regexp.MustCompile(`name: (\w+)`).FindAllStringSubmatch(files.text.String(), -1) {
					names = append(names, match[1])
				}
			}
			if got := strings.Join(names, " "); got != test.want {
				t.Errorf("read %q, want %q", got, test.want)
			}
			if got := messages.String(); !strings.Contains(got, test.wantMessage) || test.wantMessage == "" && got != "" {
				t.Errorf("the messages are %q, want %q", got, test.wantMessage)
			}
		})
	}
}
