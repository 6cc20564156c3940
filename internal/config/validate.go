package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	cliflag "k8s.io/component-base/cli/flag"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// validate checks an addressable value against its field's tag and its own
// rules, innermost first, and corrects the letter case of each enum value.
func (f *problemList) validate(value reflect.Value, path *field.Path, tag reflect.StructTag) {
	switch t := value.Type(); {
	case t.Kind() == reflect.Pointer:
		if !value.IsNil() {
			f.validate(value.Elem(), path, tag)
		}
		return
	case hasOwnJSONForm(t):
		f.checkBounds(value, path, tag)
	case t.Kind() == reflect.Struct:
		for _, m := range structFieldsOf(t) {
			if !m.unset(m.valueIn(value)) {
				f.validate(m.valueIn(value), path.Child(m.key), m.Tag)
			}
		}
	case t.Kind() == reflect.Slice:
		for i := range value.Len() {
			f.validate(value.Index(i), path.Index(i), tag)
		}
	case t.Kind() == reflect.Map:
		for _, key := range sortedKeys(value) {
			element := addressable(value.MapIndex(key))
			f.validate(element, path.Key(fmt.Sprint(key)), tag)
			value.SetMapIndex(key, element)
		}
	case t.Kind() == reflect.String && strings.Contains(value.String(), Hidden):
		f.refuse(path, "%s stands for a credential that was not shown: start from `tenderctl config view --as-written`", Hidden)
	case t.Kind() == reflect.String:
		f.checkEnum(value, path, tag)
	default:
		f.checkBounds(value, path, tag)
	}
	switch rules := value.Addr().Interface().(type) {
	case *metav1.LabelSelector:
		f.addAll(metavalidation.ValidateLabelSelector(rules, metavalidation.LabelSelectorValidationOptions{}, path))
	case configv1.Validator:
		f.addAll(callValidator(rules, path))
	}
}

func (f *problemList) checkEnum(value reflect.Value, path *field.Path, tag reflect.StructTag) {
	enum := enumOf(value.Type(), tag)
	if _, hasDefault := tag.Lookup("default"); enum == nil || value.IsZero() && !hasDefault {
		return
	}
	if i := slices.IndexFunc(enum, func(choice string) bool { return strings.EqualFold(choice, value.String()) }); i >= 0 {
		value.SetString(enum[i])
	} else {
		f.refuse(path, "%s is not supported: %s", quote(value.String()), suggestChoice(value.String(), enum))
	}
}

func (f *problemList) checkBounds(value reflect.Value, path *field.Path, tag reflect.StructTag) {
	if least, ok := tag.Lookup("minimum"); ok && compareTo(value, least) < 0 {
		f.refuse(path, "must be at least %s, not %s", least, encode(value).Value)
	}
	if most, ok := tag.Lookup("maximum"); ok && compareTo(value, most) > 0 {
		f.refuse(path, "must be at most %s, not %s", most, encode(value).Value)
	}
}

// compareTo panics on a bound that does not fit its field, which is a programming error that any test of the type finds.
func compareTo(value reflect.Value, bound string) int {
	if quantity, ok := reflect.TypeAssert[resource.Quantity](value); ok {
		return quantity.Cmp(resource.MustParse(bound))
	}
	limit := reflect.New(value.Type()).Elem()
	if err := parseScalar(bound, limit); err != nil {
		panic(fmt.Sprintf("the bound %q %v", bound, err))
	}
	if isDuration(value.Type()) {
		value, limit = value.Field(0), limit.Field(0)
	}
	switch {
	case value.CanInt():
		return cmp.Compare(value.Int(), limit.Int())
	case value.CanUint():
		return cmp.Compare(value.Uint(), limit.Uint())
	default:
		return cmp.Compare(value.Float(), limit.Float())
	}
}

// warnOfUnsafeSettings warns of settings that are valid, but unsafe or without effect.
func (f *problemList) warnOfUnsafeSettings(cfg *configv1.ControllerManagerConfiguration) {
	warnIf := func(condition bool, path, cause string) {
		if condition {
			f.warn(f.problemAt(path, cause))
		}
	}
	profiling, metricsOff := cfg.Debugging.EnableProfiling, cfg.Metrics.BindAddress == "0"
	warnIf(profiling && metricsOff, "debugging.enableProfiling", "has no effect while the metrics listener is off")
	warnIf(profiling && !metricsOff && !cfg.Metrics.Secure, "debugging.enableProfiling",
		"profiles are served only on loopback while metrics.secure is false")
	warnIf(cfg.Debugging.EnableContentionProfiling && !profiling, "debugging.enableContentionProfiling", "has no effect without enableProfiling")
	warnIf(cfg.TLS.MinVersion < "VersionTLS12", "tls.minVersion", "versions before TLS 1.2 are not safe")
	warnIf(cfg.TLS.MinVersion == "VersionTLS13" && len(cfg.TLS.CipherSuites) > 0, "tls.cipherSuites", "has no effect on TLS 1.3, whose suites are fixed")
	f.warnOfCredentials(cfg.Controllers.Cluster.FluentBit.Outputs)
	for _, name := range cfg.TLS.CipherSuites {
		warnIf(slices.Contains(cliflag.InsecureTLSCipherNames(), name), "tls.cipherSuites", name+" is not safe")
	}
}
