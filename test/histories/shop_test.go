package histories

import (
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/simulated"
)

// shop is a cluster's machine, with what has really happened on it.
type shop struct {
	name, timeZone string
	flux           simulated.Flux
	// offline says that its link is down. broken says that it can apply no staged release.
	offline, broken bool
	// attempted has the last digest that Flux has tried, for each release.
	attempted map[string]string
	late      []*state.Event
	ticks     int

	// pinned has what Flux was last told to run, for each staged release. It outlasts the machine.
	pinned map[string]pin
	// fresh has the releases that a new machine has not installed yet.
	fresh sets.Set[string]
	// orphaned has the releases that have left the index, and whose objects have stayed.
	orphaned sets.Set[string]
	// had has each edit that Flux was ever told to run, and ranAt when it first applied it.
	had   sets.Set[int]
	ranAt map[int]time.Time
	// provedAt has when the hub last heard of a success with each edit.
	provedAt map[int]time.Time
	// failing has the releases whose last attempt failed, and everFailed the revisions that ever did.
	failing    sets.Set[string]
	everFailed sets.Set[content]
	// lost has the objects that were pruned.
	lost []string
	// told has the last report that this manager received, by release.
	told map[string]report
	// heardAt is when the hub last had an event from the cluster, and reported has the releases that it has ever had one about.
	heardAt  time.Time
	reported sets.Set[string]
	// promoted has the contents that each SyncedObject's last promotion covered.
	promoted map[string][]content
}

type report struct {
	digest string
	failed bool
}

// content is what an artifact of a staged release holds. It is zero for the empty release.
type content struct {
	app           string
	edit          int
	value, secret string
}

// revision returns the part that a revision holds.
func (c content) revision() content { return content{edit: c.edit, secret: c.secret} }

func (c content) plainSecret() string { return string(must(base64.StdEncoding.DecodeString(c.secret))) }

type pin struct {
	content
	digest string
	// number is the revision as which the cluster took the content.
	number int32
}

func (s *shop) key() types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: s.name}
}

func (w *world) shop(name string) *shop {
	if at := slices.IndexFunc(w.shops, func(s *shop) bool { return s.name == name }); at >= 0 {
		return w.shops[at]
	}
	return nil
}

// publisher stands for the hub's endpoint, or for a registry.
type publisher struct {
	// news receives when a cluster has a new index.
	news chan struct{}

	mu        sync.Mutex
	indexes   map[string]*artifact.Artifact
	artifacts map[string]*artifact.Artifact
}

func newPublisher() *publisher {
	return &publisher{news: make(chan struct{}, 1), indexes: map[string]*artifact.Artifact{}, artifacts: map[string]*artifact.Artifact{}}
}

// Publish implements artifact.Publisher.
func (p *publisher) Publish(ctx context.Context, cluster types.NamespacedName, publication artifact.Publication) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, release := range publication.Releases {
		p.artifacts[release.Digest] = release
	}
	if last := p.indexes[cluster.Name]; (last == nil || last.Digest != publication.Index.Digest) && len(p.news) == 0 {
		p.news <- struct{}{}
	}
	p.indexes[cluster.Name] = publication.Index
	return nil
}

// Withdraw implements artifact.Publisher.
func (p *publisher) Withdraw(cluster types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.indexes, cluster.Name)
}

func (p *publisher) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.indexes)
}

func (p *publisher) index(cluster string) *artifact.Artifact {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.indexes[cluster]
}

func (p *publisher) pull(digest string) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if published := p.artifacts[digest]; published != nil {
		return published.Layer(), nil
	}
	return nil, fmt.Errorf("%s was never published", digest)
}

var (
	valuePattern  = regexp.MustCompile(`"value":"([a-z-]+)/(\d+)/(\d+)"`)
	secretPattern = regexp.MustCompile(`"password":"([^"]+)"`)
)

// contentOf reads an artifact by applying it to an empty cluster.
func (w *world) contentOf(digest string) content {
	c, known := w.contents[digest]
	if known {
		return c
	}
	scratch := simulated.Flux{Releases: map[string]*simulated.IndexEntry{"": {Digest: digest}}, Objects: map[string]simulated.Object{}}
	if err := scratch.ApplyRelease("", w.published.pull); err != nil {
		w.violate("a release cannot be applied: %v", err)
	}
	for _, object := range scratch.Objects {
		if match := valuePattern.FindStringSubmatch(object.JSON); match != nil {
			c.app, c.edit, c.value = match[1], must(strconv.Atoi(match[2])), match[3]
		} else if match := secretPattern.FindStringSubmatch(object.JSON); match != nil {
			c.secret = match[1]
		}
	}
	w.contents[digest] = c
	return c
}

// reachable reports whether a cluster's link works.
func (w *world) reachable(s *shop) bool {
	for _, release := range s.flux.Releases {
		if release.Applied != "" && (w.cutting.Has(w.contentOf(release.Applied).edit) || w.hasCuttingValue(release.Applied)) {
			return false
		}
	}
	return !s.offline
}

func (w *world) hasCuttingValue(digest string) bool {
	return w.cuttingValue != "" && w.contentOf(digest).value == w.cuttingValue
}

// runFlux has a cluster poll, apply what is due, and report. onTick says that a whole tick has passed since it last did.
func (w *world) runFlux(s *shop, onTick bool) {
	if onTick {
		s.ticks++
		for _, event := range s.late {
			w.post(s, event)
		}
		s.late = nil
	}
	if index := w.published.index(s.name); index != nil && w.reachable(s) {
		if w.embedded {
			w.manager.poll(s.key())
		}
		if s.flux.Index != index.Digest {
			if err := s.flux.ApplyIndex(index.Digest, index.Layer()); err != nil {
				w.violate("an index cannot be applied: %v", err)
			}
			w.checkFetch(s)
			w.postIfSelected(s, simulated.Succeeded("", s.flux.Index))
		}
	}
	repeats := onTick && s.ticks%3 == 0 && !w.quiet
	if repeats && s.flux.Index != "" {
		w.postIfSelected(s, simulated.Succeeded("", s.flux.Index))
		w.postIfSelected(s, s.flux.Heartbeat())
	}
	for _, name := range s.flux.Active() {
		w.applyRelease(s, name, repeats)
	}
	w.checkLosses(s)
}

func (w *world) applyRelease(s *shop, name string, repeats bool) {
	release := s.flux.Releases[name]
	edit := w.contentOf(release.Digest).edit
	fails := isStaged(name) && (s.broken || w.failing.Has(edit) || w.wrongValues.Has(w.contentOf(release.Digest).value))
	isNew := s.attempted[name] != release.Digest || (release.Applied != release.Digest || s.failing.Has(name)) && !fails
	if !isNew && !s.failing.Has(name) && !repeats && !release.Asked {
		return
	}
	s.attempted[name], release.Asked = release.Digest, false
	wasReachable := w.reachable(s)
	var event *state.Event
	if s.failing.Delete(name); fails {
		s.failing.Insert(name)
		s.everFailed.Insert(w.contentOf(release.Digest).revision())
		event = s.flux.Marked(simulated.Failed(name, release.Digest, "it does not start"))
	} else {
		if release.Applied != release.Digest {
			if err := s.flux.ApplyRelease(name, w.published.pull); err != nil {
				w.violate("a release cannot be applied: %v", err)
			}
		}
		if s.ranAt[edit].IsZero() {
			s.ranAt[edit] = time.Now()
		}
		event = s.flux.Marked(simulated.Succeeded(name, release.Digest))
	}

	switch luck := w.random.IntN(8); {
	case s.flux.Sends(event) == 0:
	case wasReachable && w.hasCuttingValue(release.Digest):
		w.receive(s, event)
	case !isNew || w.calm || luck > 2:
		w.post(s, event)
	case luck == 0:
		s.late = append(s.late, event)
	case luck == 1 && wasReachable:
		w.receive(s, event) // The success gets out just before the release cuts the link.
	}
}

func (w *world) postIfSelected(s *shop, event *state.Event) {
	if s.flux.Sends(event) > 0 {
		w.post(s, event)
	}
}

func (w *world) post(s *shop, event *state.Event) {
	if w.reachable(s) {
		w.receive(s, event)
	}
}

func (w *world) receive(s *shop, event *state.Event) {
	if w.manager == nil {
		return
	}
	w.manager.report(s.key(), event)
	s.heardAt = time.Now()
	if name, ok := strings.CutPrefix(event.InvolvedObject.Name, flux.ReleasePrefix); ok {
		s.reported.Insert(name)
		s.told[name] = report{digest: event.Metadata.Revision, failed: event.Severity == "error"}
		if !s.told[name].failed {
			s.provedAt[w.contentOf(event.Metadata.Revision).edit] = time.Now()
		}
	}
}
