package logging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
)

// sink filters lines by the verbosity of their controller, plugin and Cluster. It encodes nothing until a line is written, so the
// logger that each reconcile derives costs only a few small allocations.
type sink struct {
	log                               *Log
	name, controller, plugin, cluster string
	values                            []any
}

func (*sink) Init(logr.RuntimeInfo) {}

func (s *sink) Enabled(level int) bool {
	return level <= s.log.rules.Load().verbosity(s.controller, s.plugin, cmp.Or(s.cluster, anyCluster))
}

func (s *sink) Info(level int, message string, values ...any) {
	// client-go logs whole bodies from level 8 on, those of Secrets and token reviews too.
	if message == "Request Body" || message == "Response Body" {
		return
	}
	line := s.with(values)
	if rules := s.log.rules.Load(); level <= rules.verbosity(line.controller, line.plugin, line.cluster) {
		line.encoder().Info(level, message, line.fields()...)
	}
}

func (s *sink) Error(err error, message string, values ...any) {
	// Work that a rebuild or a shutdown cancels is done again later, so it is not an error. controller-runtime also reports the
	// lease as lost after releasing it on purpose.
	if errors.Is(err, context.Canceled) || message == "error received after stop sequence was engaged" && fmt.Sprint(err) == "leader election lost" {
		s.Info(1, message, append(slices.Clip(values), "error", err)...)
		return
	}
	line := s.with(values)
	line.encoder().Error(err, message, line.fields()...)
}

func (s *sink) WithValues(values ...any) logr.LogSink { return s.with(values) }

func (s *sink) WithName(name string) logr.LogSink {
	child := *s
	if child.name = name; s.name != "" {
		child.name = s.name + "." + name
	}
	return &child
}

func (s *sink) with(values []any) *sink {
	child := *s
	child.values = slices.Clip(s.values)
	for pair := range slices.Chunk(values, 2) {
		if len(pair) < 2 {
			pair = []any{"unpaired", pair[0]}
		}
		switch key, value := pair[0], nameOnly(pair[1]); key {
		case ControllerKey:
			child.controller = fmt.Sprint(value)
		case PluginKey:
			child.plugin = fmt.Sprint(value)
		case ClusterKey:
			child.cluster = fmt.Sprint(value)
		default:
			child.values = append(child.values, key, value)
		}
	}
	return &child
}

func (s *sink) encoder() logr.LogSink {
	encoder := s.log.json
	if s.log.rules.Load().Format == "text" {
		encoder = s.log.text
	}
	return encoder.WithName(s.name)
}

func (s *sink) fields() []any {
	fields := make([]any, 0, 6+len(s.values))
	if s.controller != "" {
		fields = append(fields, ControllerKey, s.controller)
	}
	if s.cluster != "" {
		fields = append(fields, ClusterKey, s.cluster)
	}
	if s.plugin != "" {
		fields = append(fields, PluginKey, s.plugin)
	}
	return append(fields, s.values...)
}

// nameOnly reduces an API object to its name: a Secret has data, and a SyncedObject may hold one.
func nameOnly(value any) any {
	if obj, ok := value.(metav1.Object); ok {
		return klog.KObj(obj).String()
	}
	return value
}
