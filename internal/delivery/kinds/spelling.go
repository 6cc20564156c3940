package kinds

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

var (
	unknownType    = reflect.TypeFor[any]()
	customResource = reflect.TypeFor[metav1.PartialObjectMetadata]()
	secretType     = reflect.TypeFor[corev1.Secret]()
	quantityType   = reflect.TypeFor[resource.Quantity]()
	bytesType      = reflect.TypeFor[[]byte]()
)

// Respell changes an object so that it is written like another version of it wherever an API server would store the same for both,
// as it does for 1000m and 1. What still differs afterwards is a change.
func Respell(object, like manifest.Fields) {
	goType := cmp.Or(Scheme().AllKnownTypes()[Of(like)], customResource)
	if goType == secretType {
		respellSecret(object, like)
	}
	respellFields(object, like, goType)
}

func respell(value, like any, goType reflect.Type) any {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch typed := value.(type) {
	case manifest.Fields:
		if other, ok := like.(manifest.Fields); ok {
			respellFields(typed, other, goType)
		}
	case []any:
		other, _ := like.([]any)
		itemType := unknownType
		if goType.Kind() == reflect.Slice {
			itemType = goType.Elem()
		}
		for i := range min(len(typed), len(other)) {
			typed[i] = respell(typed[i], other[i], itemType)
		}
	default:
		if value != like && sameScalar(value, like, goType) {
			return like
		}
	}
	return value
}

func respellFields(fields, like manifest.Fields, goType reflect.Type) {
	for key := range sets.KeySet(fields).Union(sets.KeySet(like)) {
		fieldType, isField := unknownType, false
		if goType.Kind() == reflect.Map {
			fieldType = goType.Elem()
		} else if goType.Kind() == reflect.Struct && FieldsOf(goType)[key] != nil {
			fieldType, isField = FieldsOf(goType)[key], true
		}
		if value, has := fields[key]; isField && isUnset(value, fieldType) && isUnset(like[key], fieldType) {
			copyEntry(fields, like, key)
		} else if has {
			fields[key] = respell(value, like[key], fieldType)
		}
	}
}

// copyEntry gives one mapping what another has under a key, or nothing if that has nothing.
func copyEntry(to, from manifest.Fields, key string) {
	delete(to, key)
	if value, has := from[key]; has {
		to[key] = value
	}
}

// isUnset reports whether a field's value is as good as none. That is not so for an empty struct behind a pointer, such as emptyDir.
func isUnset(value any, goType reflect.Type) bool {
	switch typed := value.(type) {
	case manifest.Fields:
		return len(typed) == 0 && (goType.Kind() == reflect.Map || goType.Kind() == reflect.Struct)
	case []any:
		return len(typed) == 0 && goType.Kind() == reflect.Slice
	}
	return value == nil
}

// longExponent matches a quantity that would take a very long time to write out.
var longExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

func sameScalar(value, like any, goType reflect.Type) bool {
	a, b := fmt.Sprint(value), fmt.Sprint(like)
	_, aIsNumber := value.(json.Number)
	_, bIsNumber := like.(json.Number)
	switch {
	case goType == quantityType && !longExponent.MatchString(a+" "+b):
		x, errA := resource.ParseQuantity(a)
		y, errB := resource.ParseQuantity(b)
		return errA == nil && errB == nil && x.Equal(y)
	case goType == bytesType && like != nil && value != nil:
		x, errA := base64.StdEncoding.DecodeString(a)
		y, errB := base64.StdEncoding.DecodeString(b)
		return errA == nil && errB == nil && bytes.Equal(x, y)
	case aIsNumber && bIsNumber:
		const exactBelow = 1 << 53
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return x == y && max(x, -x) < exactBelow
	}
	return false
}

// respellSecret puts each value in data or stringData, as the other version has it, if it is the same in both.
func respellSecret(secret, like manifest.Fields) {
	isOpaque := func(secret manifest.Fields) bool {
		return secret["type"] == nil || secret["type"] == string(corev1.SecretTypeOpaque)
	}
	if isOpaque(secret) && isOpaque(like) {
		copyEntry(secret, like, "type")
	}
	values := secretValues(secret)
	for key, wanted := range secretValues(like) {
		if value, has := values[key]; !has || value != wanted {
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			if secret[field] == nil && like[field] != nil {
				secret[field] = manifest.Fields{}
			}
			if entries, ok := secret[field].(manifest.Fields); ok {
				other, _ := like[field].(manifest.Fields)
				copyEntry(entries, other, key)
			}
		}
	}
}

// secretValues returns the data that an API server makes of a Secret. It leaves out what is not valid.
func secretValues(secret manifest.Fields) map[string]string {
	values := map[string]string{}
	data, _ := secret["data"].(manifest.Fields)
	for key, value := range data {
		encoded, isText := value.(string)
		if decoded, err := base64.StdEncoding.DecodeString(encoded); isText && err == nil {
			values[key] = string(decoded)
		}
	}
	stringData, _ := secret["stringData"].(manifest.Fields)
	for key, value := range stringData {
		delete(values, key)
		if text, isText := value.(string); isText {
			values[key] = text
		}
	}
	return values
}
