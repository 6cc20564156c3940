package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
)

// manifestFinder lists the manifests in folders.
type manifestFinder struct {
	recursive bool
	warnf     func(format string, args ...any)
	// found are the folders and files that have been listed. A link that leads to one of them again adds nothing, which also ends loops.
	found []fs.FileInfo
	// names are the files that each path on the command line expands to.
	names [][]string
	// links are the links to folders that are still to be followed.
	links []location
}

// location is a file or folder, and the index of the path on the command line that led to it.
type location struct {
	path     string
	argument int
	// linked is true if it was reached through a symbolic link to a folder.
	linked bool
}

// findManifests returns the files that each path expands to: the path itself, or the manifests in it if it is a folder.
func findManifests(env *command.Env, paths []string, recursive bool) ([][]string, error) {
	finder := manifestFinder{recursive: recursive, warnf: env.Warnf, names: make([][]string, len(paths))}
	for i, path := range paths {
		if strings.HasPrefix(path, "https://") || strings.HasPrefix(path, "http://") {
			return nil, fmt.Errorf("%s is not a file: download it, or pipe it to -f -", path)
		}
		if info, err := os.Stat(path); path == "-" || err != nil {
			finder.names[i] = []string{path} // Reading it reports whatever is wrong.
		} else if err := finder.add(location{path: path, argument: i}, info); err != nil {
			return nil, err
		}
	}
	// Links come last, so that a file that can also be reached without one keeps its name and its position.
	for i := 0; i < len(finder.links); i++ {
		link := finder.links[i]
		info, err := os.Stat(link.path)
		if err == nil {
			err = finder.add(link, info)
		}
		if err != nil {
			return nil, err
		}
	}
	return finder.names, nil
}

// add lists a file, or the entries of a folder.
func (f *manifestFinder) add(at location, info fs.FileInfo) error {
	if at.linked && slices.ContainsFunc(f.found, func(earlier fs.FileInfo) bool { return os.SameFile(earlier, info) }) {
		return nil
	}
	f.found = append(f.found, info)
	if !info.IsDir() {
		f.names[at.argument] = append(f.names[at.argument], at.path)
		return nil
	}
	entries, err := os.ReadDir(at.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") { // Editors, Git and macOS keep their own files under such names.
			continue
		}
		inside := location{path: filepath.Join(at.path, entry.Name()), argument: at.argument, linked: at.linked}
		if err := f.addEntry(inside, entry); err != nil {
			return err
		}
	}
	return nil
}

func (f *manifestFinder) addEntry(at location, entry fs.DirEntry) error {
	if entry.Type().IsRegular() && !HasExtension(at.path) {
		return nil
	}
	info, err := os.Stat(at.path)
	switch {
	case err != nil && entry.Type()&fs.ModeSymlink != 0:
		return f.reportBrokenLink(at.path, err)
	case err != nil:
		return err
	case info.IsDir() && !f.recursive:
		f.warnf("leaving out the folder %s: --recursive includes it", display.OneLine(at.path))
	case info.IsDir() && !entry.IsDir():
		at.linked = true
		f.links = append(f.links, at)
	case info.IsDir() || HasExtension(at.path):
		return f.add(at, info)
	}
	return nil
}

// reportBrokenLink refuses a link that may have led to manifests, such as into a Git submodule that is not checked out.
// Going on without it would prune their objects.
func (f *manifestFinder) reportBrokenLink(path string, err error) error {
	mayBeFolder := filepath.Ext(path) == "" && !errors.Is(err, syscall.ELOOP)
	if HasExtension(path) || f.recursive && mayBeFolder {
		return fmt.Errorf("the link %s cannot be followed, so objects may be missing: restore what it points to, or remove it: %w", path, err)
	}
	if f.recursive {
		f.warnf("leaving out the link %s, which cannot be followed", display.OneLine(path))
	}
	return nil
}
