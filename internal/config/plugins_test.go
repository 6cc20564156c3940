package config_test

import "testing"

func TestEveryPluginHasItsDefaults(t *testing.T) {
	plugins := load(t, head).Config.Plugins
	equal(t, `{}`, string(plugins["no-settings"].Config.Raw))
	equal(t, `{"prefix":"hub","verify":true,"every":"1h","quota":"1Gi","port":"https","gateway":"","keep":null,"modes":[],`+
		`"targets":[{"host":"vault","port":22}],"fallback":null,"byRegion":{},"skip":null}`, string(plugins["backup"].Config.Raw))
}

func TestAPluginsSettingsMayHaveAnyShape(t *testing.T) {
	plugin := load(t, head+`plugins:
  backup:
    enabled: true
    config:
      prefix: 007
      verify: false
      every: 90m
      quota: 500Mi
      port: 8443
      gateway: 192.0.2.1
      keep: "3"
      modes: [delta]
      targets: [{host: a}, {host: b, port: 2}]
      fallback: {host: c}
      byRegion: {emea: {host: d}}
      skip: {matchExpressions: [{key: ring, operator: exists}]}
`).Config.Plugins["backup"]
	equal(t, true, plugin.Enabled)
	equal(t, `{"prefix":"007","verify":false,"every":"1h30m","quota":"500Mi","port":8443,"gateway":"192.0.2.1","keep":3,"modes":["Delta"],`+
		`"targets":[{"host":"a","port":22},{"host":"b","port":2}],"fallback":{"host":"c","port":22},"byRegion":{"emea":{"host":"d","port":22}},`+
		`"skip":{"matchExpressions":[{"key":"ring","operator":"Exists"}]}}`, string(plugin.Config.Raw))
}

func TestMarshalRefusesAPluginThatIsNotRegistered(t *testing.T) {
	cfg := loader().Default()
	cfg.Plugins["backups"] = cfg.Plugins["backup"]
	if _, err := loader().Marshal(cfg); err == nil {
		t.Fatal("its settings were dropped without a word")
	}
}
