package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/test/harness"
)

func forSeeds(t *testing.T, count uint64, property func(*testing.T, *rand.Rand)) {
	for seed := range count {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { property(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

// otherValue returns a value that is not the field's default, or "" for a type that it cannot vary.
func otherValue(random *rand.Rand, f config.Field) string {
	switch {
	case f.Section || strings.ContainsAny(f.Path, "[*") || strings.Contains(f.Path, ".fallback."):
	case f.Type == "boolean":
		return strconv.FormatBool(f.Default == "false")
	case f.Type == "integer":
		n, _ := strconv.Atoi(f.Default)
		return strconv.Itoa(n + 1 + random.IntN(5))
	case f.Type == "duration":
		d, _ := time.ParseDuration(f.Default)
		return (d + time.Duration(1+random.IntN(900))*time.Millisecond).String()
	case f.Type == "label selector" && f.Default == "{}":
		return fmt.Sprintf("{matchLabels: {ring: r%d}}", random.Int())
	case f.Type == "string" && len(f.Enum) > 1:
		return f.Enum[(slices.Index(f.Enum, f.Default)+1)%len(f.Enum)]
	case strings.HasSuffix(f.Path, ".bindAddress"):
		return fmt.Sprintf("127.0.0.1:%d", 1000+int(f.Path[0])) // Each listener's own.
	}
	return ""
}

func TestADiffNamesExactlyTheEditedFields(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, random *rand.Rand) {
		var assignments []string
		want, restart := map[string]configv1.Class{}, map[string]configv1.Class{}
		for _, f := range loader().Fields() {
			if value := otherValue(random, f); value != "" && random.IntN(6) == 0 {
				assignments, want[f.Path] = append(assignments, f.Path+"="+value), f.Class
				if f.Class == configv1.Restart {
					restart[f.Path] = f.Class
				}
			}
		}
		classes := func(from, to *configv1.ControllerManagerConfiguration) map[string]configv1.Class {
			found := map[string]configv1.Class{}
			for _, change := range config.Diff(from, to) {
				found[change.Path] = change.Class
			}
			return found
		}
		running, text := loader().Default(), set(t, head, assignments...)
		next := load(t, text).Config
		equal(t, want, classes(running, next))
		equal(t, len(want) == 0, config.Hash(running) == config.Hash(next))
		equal(t, restart, classes(config.KeepRestartFields(running, next), next))
		equal(t, config.Hash(next), config.Hash(load(t, migrate(t, text)).Config))
	})
}

func TestAChangeHasBothValues(t *testing.T) {
	next := load(t, head+"logging: {verbosity: 4}\ncontrollers: {delivery: {concurrency: 2}}\nplugins: {backup: {config: {prefix: a}}}").Config
	equal(t, []config.Change{
		{Path: "logging.verbosity", Class: configv1.Live, Old: "0", New: "4"},
		{Path: "controllers.delivery.concurrency", Class: configv1.Rebuild, Old: "10", New: "2"},
		{Path: "plugins.backup.config.prefix", Class: configv1.Rebuild, Old: "hub", New: "a"},
	}, config.Diff(loader().Default(), next))
}

func TestAnyTextSurvivesMarshalAndLoad(t *testing.T) {
	pieces := []string{"a", "no", "null", "~", "0042", "1e3", "2001-01-01", "<<", " ", "\n", "\n",
		"\t", "\r", ": ", " #", "- ", `"`, "'", `\`, "*", "é", "\u2028", "\u00a0", "\x00", "${X}", "---"}
	forSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		fill := randfill.NewWithSeed(random.Int64()).NilChance(0).NumElements(1, 4).Funcs(func(s *string, c randfill.Continue) {
			for range 1 + c.Intn(4) {
				*s += pieces[c.Intn(len(pieces))]
			}
		}, func(n *int32, c randfill.Continue) { *n = 1 + c.Int31n(65535) })
		var want, got struct {
			Targets  []target          `json:"targets"`
			ByRegion map[string]target `json:"byRegion"`
		}
		fill.Fill(&want)
		cfg := loader().Default()
		fill.Fill(&cfg.Webhook.CertDir)
		plugin := cfg.Plugins["backup"]
		plugin.Config.Raw, _ = json.Marshal(want)
		cfg.Plugins["backup"] = plugin

		text, err := loader().Marshal(cfg)
		harness.Must(t, err)
		loaded := load(t, string(text)).Config
		harness.Must(t, json.Unmarshal(loaded.Plugins["backup"].Config.Raw, &got))
		equal(t, want, got)
		cfg.Plugins, loaded.Plugins = nil, nil
		equal(t, "", cmp.Diff(cfg, loaded, cmpopts.EquateEmpty()))

		// Kubernetes' own reader, which speaks YAML 1.1, agrees.
		var other configv1.ControllerManagerConfiguration
		harness.Must(t, yaml.UnmarshalStrict(text, &other))
		equal(t, cfg.Webhook, other.Webhook)
	})
}

func TestAnyPartOfAnOldFileConvertsAndRoundTrips(t *testing.T) {
	whole := departures(load(t, everyOldField).Config)
	forSeeds(t, 6, func(t *testing.T, random *rand.Rand) {
		var sections map[string]json.RawMessage
		harness.Must(t, yaml.Unmarshal([]byte(strings.TrimPrefix(everyOldField, oldHead)), &sections))
		halves := [2]string{oldHead, oldHead}
		for _, key := range slices.Sorted(maps.Keys(sections)) {
			halves[random.IntN(2)] += key + ": " + string(sections[key]) + "\n"
		}
		parts := slices.Concat(departures(load(t, migrate(t, halves[0])).Config), departures(load(t, migrate(t, halves[1])).Config))
		equal(t, slices.Sorted(slices.Values(whole)), slices.Sorted(slices.Values(parts)))
	})
}

// FuzzLoad checks that any input is refused with a cause, or loads, migrates and takes an edit with no value changed.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{head, everyOldField, commented, inConfigMap("config.yaml", commented), head + "tls: &a {}\ncache: {<<: [*a]}\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := loader().Load([]byte(text))
		if err != nil {
			problems, ok := errors.AsType[config.Problems](err)
			if !ok || len(problems) != strings.Count(err.Error(), "\n")+1 {
				t.Fatalf("not one line for each problem: %v", err)
			}
			return
		}
		migrate(t, text)
		result.Config.Cache.WatchFilter = "edited"
		equal(t, nil, config.Diff(result.Config, load(t, set(t, text, "cache.watchFilter=edited")).Config))
	})
}
