package source

import (
	"archive/tar"
	"compress/gzip"
	"context"
	_ "crypto/sha512" // Flux can be set to use it for digests.
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
)

// The limits on an artifact.
const (
	maxUnpackedSize = 64 << 20
	maxDownloadTime = time.Minute
)

// tree has the content of an artifact's files, by their absolute paths.
type tree map[string][]byte

// below returns the files in a folder and the folders below it, by their paths within it.
func (t tree) below(folder string) map[string][]byte {
	files := map[string][]byte{}
	for name, content := range t {
		if rest, found := strings.CutPrefix(name, strings.TrimSuffix(folder, "/")+"/"); found {
			files[rest] = content
		}
	}
	return files
}

// download returns the files of an artifact, once it has checked its digest.
func download(url, wanted string) (tree, error) {
	expected, err := digest.Parse(wanted)
	if err != nil {
		return nil, unusablef("its artifact has the digest %.80q, which the hub cannot check: have source-controller use sha256", wanted)
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxDownloadTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(request) // This follows no redirect.
	if err != nil {
		return nil, fmt.Errorf("its artifact cannot be downloaded, so check that source-controller runs, "+
			"and that no NetworkPolicy keeps the manager out: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("source-controller answers %d for its artifact: see that controller's log", response.StatusCode)
	}

	verifier := expected.Verifier()
	body := io.TeeReader(io.LimitReader(response.Body, maxUnpackedSize), verifier)
	files, unpackErr := unpack(body)
	if errors.As(unpackErr, new(Unusable)) {
		return nil, unpackErr
	}
	switch _, err := io.Copy(io.Discard, body); {
	case err != nil:
		return nil, fmt.Errorf("the download of its artifact broke off: %w", err)
	case !verifier.Verified():
		return nil, errors.New("its artifact is damaged, because it lacks the digest that Flux gives: have Flux fetch the source again")
	case unpackErr != nil:
		return nil, unusablef("its artifact is damaged, or is no tar.gz file (%v): publish it again", unpackErr)
	}
	return files, nil
}

// unpack keeps only regular files, as Flux does.
func unpack(archive io.Reader) (tree, error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	const perFile = 1 << 10
	files, size := tree{}, int64(0)
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		if size += min(header.Size, maxUnpackedSize) + perFile; size > maxUnpackedSize {
			return nil, unusablef("unpacked, its artifact is over the limit of %d MiB: leave files out with the source's spec.ignore", maxUnpackedSize>>20)
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		content := make([]byte, header.Size)
		if _, err := io.ReadFull(entries, content); err != nil {
			return nil, err
		}
		files[path.Join("/", header.Name)] = content
	}
}
