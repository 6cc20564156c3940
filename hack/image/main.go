// Command image packs static binaries into a container image, with no Docker
// daemon, and writes it to a tarball or a registry. `make image` runs it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	flags := flag.NewFlagSet("image", flag.ExitOnError)
	reference := flags.String("name", "", "the image's name and tag")
	file := flags.String("tarball", "", "write the image to this file, which docker load and ctr images import read")
	push := flags.Bool("push", false, "push the image, with the credentials of docker login")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() == 0 || *push == (*file != "") {
		return errors.New("usage: image --name=NAME:TAG (--tarball=FILE | --push) OS/ARCH=BINARY [OS/ARCH=BINARY]")
	}
	if !*push && flags.NArg() > 1 {
		return errors.New("a tarball holds one platform: name one, or push")
	}
	tag, err := name.NewTag(*reference)
	if err != nil {
		return fmt.Errorf("reading --name: %w", err)
	}

	var index v1.ImageIndex = empty.Index
	for _, arg := range flags.Args() {
		target, binary, _ := strings.Cut(arg, "=")
		platform, err := v1.ParsePlatform(target)
		if err != nil {
			return err
		}
		image, err := pack(binary, *platform, tag.TagStr())
		if err != nil {
			return fmt.Errorf("packing %s: %w", arg, err)
		}
		if !*push {
			fmt.Println("Writing", tag, "to", *file)
			return tarball.WriteToFile(*file, tag, image)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w", tag, err)
	}
	digest, err := index.Digest()
	fmt.Printf("Pushed %s@%s\n", tag, digest)
	return err
}
