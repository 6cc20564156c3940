package kinds_test

import (
	"reflect"
	"testing"

	"github.com/tenderfleet/tender/internal/delivery/kinds"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestOnlyWhatAnAPIServerStoresAlikeIsRespelt(t *testing.T) {
	object := func(kind, fields string) string {
		return "{apiVersion: v1, kind: " + kind + ", metadata: {name: a}, " + fields + "}"
	}
	secret := func(fields string) string { return object("Secret", fields) }
	pod := func(spec string) string { return object("Pod", "spec: {"+spec+"}") }
	till := func(spec string) string {
		return "{apiVersion: a.io/v1, kind: Till, metadata: {name: a}, spec: {" + spec + "}}"
	}
	for _, test := range []struct {
		a, b string
		same bool
	}{
		{secret("data: {a: Yg==, b: Yw==}"), secret("stringData: {a: b, b: c}"), true},
		{secret("data: {a: eA==}, stringData: {a: b}"), secret("data: {a: Yg==}, type: Opaque"), true},
		{secret(`data: {a: "Yg\n==\n"}`), secret("data: {a: Yg==}"), true},
		{secret("data: {a: Yg==}"), secret("stringData: {a: Yg==}"), false},
		{secret("data: {a: Yg==}"), secret("stringData: {a: b, c: ''}"), false},
		{secret("data: {a: Yg==}"), secret("data: {a: Yg==}, type: a.io/b"), false},
		{pod("containers: [{resources: {limits: {cpu: 0.5, memory: 1Gi}}}]"), pod("containers: [{resources: {limits: {cpu: 500m, memory: 1024Mi}}}]"), true},
		{pod("volumes: [{emptyDir: {sizeLimit: 1k}}]"), pod("volumes: [{emptyDir: {sizeLimit: 1000}}]"), true},
		{pod("overhead: {memory: 1G}"), pod("overhead: {memory: 1Gi}"), false},
		{pod("overhead: {memory: 1}"), pod("overhead: {memory: '1e999999999'}"), false},
		{pod("containers: [{env: [{value: 1000m}]}]"), pod("containers: [{env: [{value: '1'}]}]"), false},
		{pod("containers: [{resources: {}, env: [], image: null}], nodeSelector: {}"), pod("containers: [{}]"), true},
		{pod("volumes: [{emptyDir: {}}]"), pod("volumes: [{}]"), false},
		{pod("fromTheFuture: 1"), pod("fromTheFuture: 2"), false},
		{till("speed: 1.0"), till("speed: 1"), true},
		{till("id: 9007199254740993"), till("id: 9007199254740992"), false},
		{till("cpu: 1000m"), till("cpu: '1'"), false},
		{till("options: {}"), till(""), false},
	} {
		for _, texts := range [][2]string{{test.a, test.b}, {test.b, test.a}} {
			before, after := fixture.Parse(texts[0]).Objects[0].Decode(), fixture.Parse(texts[1]).Objects[0].Decode()
			if kinds.Respell(before, after); reflect.DeepEqual(before, after) != test.same {
				t.Errorf("%s\nis respelt like\n%s\nas %v", texts[0], texts[1], before)
			}
		}
	}
}
