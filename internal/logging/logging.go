// Package logging writes the logs of Tender, controller-runtime and client-go
// through zap, with a format and levels that can change at any time.
package logging

import (
	"io"
	stdlog "log"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// The keys whose values decide which verbosity applies to a line.
const (
	// ControllerKey is the key of a controller's name.
	ControllerKey = "controller"
	// PluginKey is the key of a plugin's name.
	PluginKey = "plugin"
	// ClusterKey is the key of a Cluster's namespace/name.
	ClusterKey = "cluster"
)

// maxKlogVerbosity caps klog's own level. From 6 on, client-go would add permanent request logging to each transport that it
// builds, in addition to the request logging that follows the current level.
const maxKlogVerbosity = 5

// Log is the log of a process. A change of its settings applies to all its loggers, including those that were created earlier.
type Log struct {
	json, text logr.LogSink
	rules      atomic.Pointer[rules]

	mu        sync.Mutex // Orders the changes of rules.
	installed bool
}

// rules say what is logged, and how. They never change once stored.
type rules struct {
	configv1.Logging
	raises []configstatus.Raise
}

// New returns a log at verbosity 0, in JSON.
func New(out io.Writer) *Log {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.TimeEncoderOfLayout("2006-01-02T15:04:05.000Z07:00")
	encoding.EncodeDuration = zapcore.StringDurationEncoder
	encoding.EncodeLevel = func(level zapcore.Level, encoder zapcore.PrimitiveArrayEncoder) {
		encoder.AppendString(max(level, zapcore.DebugLevel).String())
	}
	locked := zapcore.Lock(zapcore.AddSync(out))
	// zap lets everything through: the sink decides, since it knows the controller and the Cluster.
	open := func(encoder zapcore.Encoder) logr.LogSink {
		core := zapcore.NewCore(encoder, locked, zapcore.Level(math.MinInt8))
		return zapr.NewLoggerWithOptions(zap.New(core), zapr.LogInfoLevel("v")).GetSink()
	}
	l := &Log{json: open(zapcore.NewJSONEncoder(encoding)), text: open(zapcore.NewConsoleEncoder(encoding))}
	l.rules.Store(&rules{})
	return l
}

// Logger returns the root logger.
func (l *Log) Logger() logr.Logger { return logr.New(&sink{log: l}) }

// Install makes this the log of controller-runtime, klog and the standard library.
func (l *Log) Install() {
	ctrllog.SetLogger(l.Logger())
	klog.SetLoggerWithOptions(l.Logger(), klog.ContextualLogger(true))
	// net/http logs errors of clients there, such as a failed handshake. They need no attention.
	stdlog.SetFlags(0)
	stdlog.SetOutput(slog.NewLogLogger(logr.ToSlogHandler(l.Logger().V(1)), slog.LevelInfo).Writer())
	l.change(func(*rules) { l.installed = true })
}

// Configure sets the format and the levels from the configuration.
func (l *Log) Configure(settings configv1.Logging) {
	l.change(func(r *rules) { r.Logging = settings })
}

// SetRaises replaces the temporary levels that `tenderctl log-level` has set. Each expires by itself.
func (l *Log) SetRaises(raises []configstatus.Raise) {
	l.change(func(r *rules) { r.raises = slices.Clone(raises) })
}

func (l *Log) change(edit func(*rules)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := *l.rules.Load()
	edit(&next)
	l.rules.Store(&next)
	if l.installed {
		// klog.V asks klog's own level before it asks the sink. Set fails only on what is not a number.
		_ = new(klog.Level).Set(strconv.Itoa(min(next.verbosity("", "", ""), maxKlogVerbosity)))
	}
}

// anyCluster matches the raise of every Cluster. It is used for a logger that names no Cluster, because the line itself may name one.
const anyCluster = "*"

// verbosity is the highest level that is logged for a controller, a plugin and a Cluster, any of which may be empty.
func (r *rules) verbosity(controller, plugin, cluster string) int {
	level, own := r.Controllers[controller]
	if !own {
		level = r.Verbosity
	}
	if pluginLevel, own := r.Plugins[plugin]; own {
		level = pluginLevel
	}
	for _, raise := range r.raises {
		if (raise.Controller == "" || raise.Controller == controller) &&
			(raise.Plugin == "" || raise.Plugin == plugin) &&
			(raise.Cluster == "" || raise.Cluster == cluster || cluster == anyCluster) &&
			raise.Verbosity > level && time.Now().Before(raise.Until) {
			level = raise.Verbosity
		}
	}
	return int(level)
}
