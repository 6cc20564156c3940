package helm

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	// The output of the standard library's gzip may change with the Go release, and the same chart would then make a new revision.
	"github.com/klauspost/compress/gzip"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// The limits on a chart once it is unpacked. Helm has the same limit on one file.
const (
	MaxUnpackedSize = 32 << 20
	maxFileSize     = 5 << 20
	maxFiles        = 10_000
	maxMetadataSize = 256 << 10
)

// MetadataFile makes a folder a chart.
const MetadataFile = "Chart.yaml"

// Chart is a packed chart. It is immutable.
type Chart struct {
	Name, Version string
	Archive       []byte
	// Digest is that of the OCI artifact whose layer is Archive.
	Digest string
}

func (c *Chart) String() string { return c.Name + " " + c.Version }

// Files has the content of a chart's files, by their paths within its folder.
type Files map[string][]byte

// metadata is what is read of the MetadataFile.
type metadata struct {
	Name, Version, Type string
	Dependencies        []struct{ Name string }
}

// Read checks an archive, without holding its files in memory. The Chart keeps the archive.
func Read(archive []byte) (*Chart, error) {
	var text []byte
	var subcharts []string
	err := walk(archive, func(name string, content io.Reader) (err error) {
		if name == MetadataFile {
			text, err = io.ReadAll(io.LimitReader(content, maxMetadataSize))
		} else if folder, file := path.Split(name); folder == "charts/" || file == MetadataFile && path.Dir(path.Dir(name)) == "charts" {
			subcharts = append(subcharts, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	read, err := readMetadata(text)
	if err != nil {
		return nil, err
	}
	// A subchart's folder or archive may have any name, so this finds only the usual mistake.
	if len(read.Dependencies) > 0 && len(subcharts) == 0 {
		return nil, fmt.Errorf("the chart lacks its dependency %.60s: run `helm dependency build`, or have a HelmChart of Flux supply the chart",
			read.Dependencies[0].Name)
	}
	manifest := flux.Manifest(sha256.Sum256(archive), len(archive), "")
	return &Chart{Name: read.Name, Version: read.Version, Archive: archive, Digest: flux.Digest(sha256.Sum256(manifest))}, nil
}

var (
	chartName    = regexp.MustCompile(`^\w[\w.+-]{0,249}$`)
	chartVersion = regexp.MustCompile(`^v?\d+(\.\d+){0,2}([-+][\w.+-]{1,100})?$`)
)

func readMetadata(text []byte) (read metadata, err error) {
	switch {
	case len(text) == 0:
		return read, errors.New("the chart has no " + MetadataFile + ": pack its folder with `helm package`")
	case yaml.Unmarshal(text, &read) != nil:
		return read, errors.New("the chart's " + MetadataFile + " cannot be read: `helm lint` says why")
	case !chartName.MatchString(read.Name):
		return read, fmt.Errorf("%.60q cannot be a chart's name: correct its %s", read.Name, MetadataFile)
	case !chartVersion.MatchString(read.Version):
		return read, fmt.Errorf("%.60q cannot be a chart's version: give its %s one such as 1.0.0", read.Version, MetadataFile)
	case read.Type == "library":
		return read, fmt.Errorf("%s is a library chart, which cannot be installed: deliver a chart that depends on it", read.Name)
	}
	return read, nil
}

// Unpack returns the files of an archive.
func Unpack(archive []byte) (Files, error) {
	files := Files{}
	return files, walk(archive, func(name string, content io.Reader) (err error) {
		files[name], err = io.ReadAll(content)
		return err
	})
}

// walk visits each file of an archive, with its path within the chart's folder.
func walk(archive []byte, visit func(name string, content io.Reader) error) error {
	damaged := func(err error) error {
		return fmt.Errorf("the chart is damaged, or is not what `helm package` writes (%w): pack it again", err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return damaged(err)
	}
	rest := &io.LimitedReader{R: unzipped, N: MaxUnpackedSize}
	for entries, count := tar.NewReader(rest), 0; err == nil; count++ {
		var header *tar.Header
		switch header, err = entries.Next(); {
		case errors.Is(err, io.EOF):
			if _, err = io.Copy(io.Discard, rest); err == nil && rest.N > 0 { // Reading to the end checks gzip's sum.
				return nil
			}
			err = errors.Join(err, io.ErrUnexpectedEOF)
		case err != nil:
		case count == maxFiles:
			return fmt.Errorf("the chart is over the limit of %d files: list those that it does not need in .helmignore", maxFiles)
		case header.Size > maxFileSize:
			return fmt.Errorf("the chart's file %.100s is over Helm's limit of %d MiB: split it, or list it in .helmignore", header.Name, maxFileSize>>20)
		case header.Typeflag == tar.TypeReg:
			_, name, _ := strings.Cut(path.Clean(header.Name), "/")
			err = visit(name, entries)
		}
	}
	if rest.N == 0 {
		return fmt.Errorf("unpacked, the chart is over the limit of %d MiB: list the files that it does not need in .helmignore", MaxUnpackedSize>>20)
	}
	return damaged(err)
}

// Pack returns the chart with these files. Unlike `helm package`, it always gives the same bytes for the same files.
func (f Files) Pack() (*Chart, error) {
	read, err := readMetadata(f[MetadataFile])
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&archive, gzip.BestCompression)
	entries := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := entries.WriteHeader(&tar.Header{Name: read.Name + "/" + name, Mode: 0o644, Size: int64(len(f[name]))}); err != nil {
			return nil, fmt.Errorf("packing the chart's file %.100q: %w", name, err)
		}
		_, _ = entries.Write(f[name]) // Writes to memory do not fail.
	}
	_, _ = entries.Close(), zipper.Close()
	return Read(bytes.Clone(archive.Bytes()))
}
