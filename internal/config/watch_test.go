package config_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/config"
)

// watched is a file under Watch.
type watched struct {
	*testing.T
	dir, path string
	contents  <-chan config.Content
}

func newWatched(t *testing.T) *watched {
	t.Parallel()
	dir := t.TempDir()
	return &watched{T: t, dir: dir, path: filepath.Join(dir, "config.yaml")}
}

func (w *watched) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// start begins to watch, and returns once the watch has sent the file's first content.
func (w *watched) start() {
	w.contents = config.Watch(w.Context(), w.path, config.Content{})
	w.next()
}

func (w *watched) next() config.Content {
	w.Helper()
	select {
	case content := <-w.contents:
		return content
	case <-time.After(2 * time.Minute):
		w.Fatal("the watch sent nothing")
		return config.Content{}
	}
}

func (w *watched) expect(text string) {
	w.Helper()
	if got := w.next(); got.Err != nil || string(got.Text) != text {
		w.Fatalf("got %q (%v), want %q", got.Text, got.Err, text)
	}
}

func (w *watched) saveByRename(path, text string) {
	w.must(os.WriteFile(path+"~", []byte(text), 0o600))
	w.must(os.Rename(path+"~", path))
}

// swap updates the folder as the kubelet does a mounted ConfigMap.
func (w *watched) swap(text string) {
	link := filepath.Join(w.dir, "..data")
	old, _ := os.Readlink(link)
	folder, err := os.MkdirTemp(w.dir, "..")
	w.must(err)
	w.must(os.WriteFile(filepath.Join(folder, "config.yaml"), []byte(text), 0o600))
	w.must(os.Symlink(filepath.Base(folder), link+"_tmp"))
	w.must(os.Rename(link+"_tmp", link))
	if old == "" {
		w.must(os.Symlink("..data/config.yaml", w.path))
	} else {
		w.must(os.RemoveAll(filepath.Join(w.dir, old)))
	}
}

func TestWatchOutlivesTenSymlinkSwaps(t *testing.T) {
	w := newWatched(t)
	w.swap("0")
	w.start()
	for i := 1; i <= 10; i++ {
		w.swap(fmt.Sprint(i))
	}
	for content := w.next(); string(content.Text) != "10"; content = w.next() {
		w.must(content.Err)
	}
	w.swap("one more")
	w.expect("one more")
}

func TestWatchSendsEachSaveOnce(t *testing.T) {
	w := newWatched(t)
	w.saveByRename(w.path, "first")
	w.start()
	w.saveByRename(w.path, "renamed")
	w.expect("renamed")
	w.saveByRename(w.path, "renamed")
	w.must(os.WriteFile(w.path, []byte("in place"), 0o600))
	got := w.next()
	if len(got.Text) == 0 { // The watch saw the file between its truncation and the write.
		got = w.next()
	}
	if string(got.Text) != "in place" {
		t.Fatalf("got %q (%v)", got.Text, got.Err)
	}
	w.saveByRename(w.path, "last")
	w.expect("last")
}

func TestWatchEndsOnTheWholeOfAFileThatIsWrittenInParts(t *testing.T) {
	w := newWatched(t)
	w.saveByRename(w.path, "first")
	w.start()
	file, err := os.OpenFile(w.path, os.O_WRONLY|os.O_TRUNC, 0)
	w.must(err)
	defer file.Close()
	_, err = file.WriteString("one half, ")
	w.must(err)
	for string(w.next().Text) != "one half, " {
		t.Log("the watch saw the file while it was empty")
	}
	_, err = file.WriteString("and the other")
	w.must(err)
	w.expect("one half, and the other")
}

func TestWatchReportsARemovalAndGoesOn(t *testing.T) {
	w := newWatched(t)
	w.saveByRename(w.path, "first")
	w.start()
	w.must(os.Remove(w.path))
	if got := w.next(); !errors.Is(got.Err, fs.ErrNotExist) {
		t.Fatalf("got %+v", got)
	}
	w.saveByRename(w.path, "first")
	w.expect("first")
}

func TestWatchFollowsASymlinkToAnotherFolder(t *testing.T) {
	w := newWatched(t)
	target := filepath.Join(t.TempDir(), "hub.yaml")
	w.saveByRename(target, "first")
	w.must(os.Symlink(target, w.path))
	w.start()
	w.saveByRename(target, "second")
	w.expect("second")
}

func TestReadStopsEarlyInAHugeFile(t *testing.T) {
	w := newWatched(t)
	w.saveByRename(w.path, "")
	w.must(os.Truncate(w.path, 1<<32))
	if got := config.Read(w.path); got.Err != nil || len(got.Text) != config.MaxSize+1 {
		t.Errorf("read %d bytes (%v)", len(got.Text), got.Err)
	}
}
