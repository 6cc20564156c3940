package config

import (
	"fmt"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

const header = `# Tender's configuration. Each comment ends with how an edit takes effect:
#   (live)     at once
#   (rebuild)  the controllers stop and start again, in the same process
#   (restart)  when the pod next starts`

// Marshal returns the text of a configuration, with every field under its comment and class.
func (l Loader) Marshal(cfg *configv1.ControllerManagerConfiguration) ([]byte, error) {
	f := newProblemList(&source{})
	d := l.documentOf(cfg, f)
	if err := f.err(); err != nil {
		return nil, err
	}
	return l.print(d, nil), nil
}

// DefaultFile returns the text that a release ships: every field at its default.
func (l Loader) DefaultFile() []byte { return l.print(l.newDocument(), nil) }

func (l Loader) print(d document, comments commentList) []byte {
	p := printer{comments: comments, descriptions: map[string]string{}}
	for _, f := range l.Fields() {
		p.descriptions[f.Path] = f.description()
	}
	root := encode(d.Value)
	// TypeMeta has kind first, and people write it second.
	root.Content[0], root.Content[1], root.Content[2], root.Content[3] = root.Content[2], root.Content[3], root.Content[0], root.Content[1]
	top := p.comments.take("apiVersion")
	p.comments = append(p.comments, comment{path: "apiVersion", above: append(top.above, header), beside: top.beside})
	p.root(root)
	return []byte(p.text())
}

// description is the field's line in the default file. A section has no class, since its fields may differ.
func (f Field) description() string {
	if f.Section {
		return f.Comment
	}
	return fmt.Sprintf("%s (%s)", f.Comment, f.Class)
}
