# Images and releases.

# VERSION is what the binaries report, and the image's tag.
VERSION ?= v0.0.0-dev
# REPOSITORY is where the image lives, such as registry.example.com/tender. A
# release made without one has a placeholder, and its tenderctl asks for --image.
REPOSITORY ?=
# PLATFORMS are tenderctl's, and IMAGE_PLATFORMS the manager's. A tarball holds one.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
IMAGE_PLATFORMS ?= $(if $(PUSH),linux/amd64 linux/arm64,linux/$(shell go env GOARCH))
DIST ?= dist

placeholder := tender.invalid/tender
release_dir = $(DIST)/$(VERSION)
image_dir = $(DIST)/image
stamp := github.com/tenderfleet/tender/internal/version
ldflags = -s -w -X $(stamp).release=$(VERSION) $(if $(REPOSITORY),-X $(stamp).image=$(REPOSITORY):$(VERSION))
# static builds command $(1) into file $(2), for the shell's $platform.
static = GOOS=$${platform%/*} GOARCH=$${platform\#*/} CGO_ENABLED=0 go build -trimpath -ldflags='$(ldflags)' -o $(2) ./cmd/$(1)

.PHONY: check-version
check-version:
	@[[ '$(VERSION)' =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$$ ]] || \
		{ echo 'VERSION is "$(VERSION)": write it as v1.2.3 or v1.2.3-rc.1' >&2; exit 1; }
	@[[ '$(notdir $(REPOSITORY))' != *[:@]* ]] || \
		{ echo 'REPOSITORY is "$(REPOSITORY)": leave out the tag, which is VERSION' >&2; exit 1; }

.PHONY: image
image: check-version ## Build the manager's image as a tarball; PUSH=1 REPOSITORY=... pushes it
	$(if $(PUSH),$(if $(REPOSITORY),,$(error PUSH needs a REPOSITORY, such as registry.example.com/tender)))
	for platform in $(IMAGE_PLATFORMS); do $(call static,tender,$(image_dir)/$$platform/tender); done
	go run ./hack/image --name=$(or $(REPOSITORY),localhost/tender):$(VERSION) \
		$(if $(PUSH),--push,--tarball=$(DIST)/tender-$(VERSION).tar) \
		$(foreach platform,$(IMAGE_PLATFORMS),$(platform)=$(image_dir)/$(platform)/tender)

.PHONY: release
release: check-version ## Write the manifests, tenderctl, the schema and checksums to dist/VERSION
	$(if $(filter v0.0.0-dev,$(VERSION)),$(error Name the version, as in: make release VERSION=v1.2.3))
	rm -rf $(release_dir)
	mkdir -p $(release_dir)
	for part in crds config manager components; do \
		sed -e 's|image: $(placeholder):v0.0.0-dev$$|image: $(or $(REPOSITORY),$(placeholder)):$(VERSION)|' \
			-e 's|: v0.0.0-dev$$|: $(VERSION)|' manifests/$$part.yaml >$(release_dir)/$$part.yaml; \
	done
	cp manifests/config.schema.json $(release_dir)/
	for platform in $(PLATFORMS); do \
		suffix=; if [[ $$platform == windows/* ]]; then suffix=.exe; fi; \
		$(call static,tenderctl,$(release_dir)/tenderctl-$${platform/\//-}$$suffix); \
	done
	cd $(release_dir) && sums=$$($(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *) && echo "$$sums" >checksums.txt
