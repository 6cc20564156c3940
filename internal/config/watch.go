package config

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/go-logr/logr"
)

const (
	// afterRename is the wait after a file appears whole, as from the kubelet or most editors.
	afterRename = 25 * time.Millisecond
	// afterWrite is the wait after a write in place or a removal, which is usually followed by more changes.
	// It keeps half of a file from being read, which may be valid and would reset the other half to its defaults.
	afterWrite = 500 * time.Millisecond
	// pollPeriod bounds how long a lost event delays a reload.
	pollPeriod = 10 * time.Second
	// kubeletLink is the symlink that the kubelet swaps to update a mounted ConfigMap.
	kubeletLink = "..data"
)

// Content is what a file held at one time, or why it could not be read.
type Content struct {
	Text []byte
	Err  error
}

// Read reads a configuration file, up to one byte past MaxSize, which is enough for Load to refuse a larger one.
func Read(path string) Content {
	file, err := os.Open(path)
	if err != nil {
		return Content{Err: err}
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	return Content{Text: text, Err: err}
}

func (c Content) equal(other Content) bool {
	return bytes.Equal(c.Text, other.Text) && fmt.Sprint(c.Err) == fmt.Sprint(other.Err)
}

// Watch sends a file's content each time it has changed and the writes have stopped, until ctx ends.
// last is the content that the caller already has.
func Watch(ctx context.Context, path string, last Content) <-chan Content {
	w := &watch{path: filepath.Clean(path), last: last, contents: make(chan Content)}
	go w.run(ctx)
	return w.contents
}

type watch struct {
	// target is the file that path leads to, if that is a symlink.
	path, target string
	last         Content
	contents     chan Content
}

func (w *watch) run(ctx context.Context) {
	log := logr.FromContextOrDiscard(ctx).WithValues("file", w.path)
	var events <-chan fsnotify.Event
	var faults <-chan error
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		log.Error(err, "Cannot watch the configuration, so it is only polled", "period", pollPeriod)
	} else {
		defer notifier.Close()
		events, faults = notifier.Events, notifier.Errors
	}

	due := time.NewTimer(0)
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-events:
			if wait, ours := w.waitAfter(event); ours {
				log.V(4).Info("The configuration's folder changed", "event", event.String())
				due.Reset(wait)
			}
		case err := <-faults:
			log.V(1).Info("Events on the configuration were lost", "error", err)
			due.Reset(afterWrite)
		case <-due.C:
			if notifier != nil {
				w.subscribe(log, notifier)
			}
			w.sendIfChanged(ctx)
			due.Reset(pollPeriod)
		}
	}
}

// subscribe watches folders, since a watch on a file ends when the file is replaced.
// It runs before each read, to pick up a folder that is new or that a symlink now points to.
func (w *watch) subscribe(log logr.Logger, notifier *fsnotify.Watcher) {
	w.target = w.path
	if target, err := filepath.EvalSymlinks(w.path); err == nil {
		w.target = target
	}
	for _, file := range []string{w.path, w.target} {
		if err := notifier.Add(filepath.Dir(file)); err != nil {
			log.V(1).Info("Cannot watch a folder of the configuration, so it is polled", "error", err)
		}
	}
}

func (w *watch) waitAfter(event fsnotify.Event) (wait time.Duration, ours bool) {
	name := filepath.Base(event.Name)
	if name != kubeletLink && name != filepath.Base(w.path) && name != filepath.Base(w.target) {
		return 0, false
	}
	// After a swap the kubelet deletes the old target, which is no reason to wait longer.
	if _, err := os.Stat(w.path); event.Has(fsnotify.Write) || err != nil {
		return afterWrite, true
	}
	return afterRename, true
}

func (w *watch) sendIfChanged(ctx context.Context) {
	if content := Read(w.path); !content.equal(w.last) {
		select {
		case w.contents <- content:
			w.last = content
		case <-ctx.Done():
		}
	}
}
