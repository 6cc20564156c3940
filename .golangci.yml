version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    lll:
      line-length: 160
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # docs/contributing/architecture.md describes the layers that these rules hold.
        api-types:
          files: ["**/apis/fleet/**", "**/apis/config/**"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: the types are for anyone to import}
        public:
          files: ["**/apis/**"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal, desc: a public package imports no internal one}
        built-in-plugins:
          files: ["**/internal/plugins/agentmonitoring/**", "**/internal/plugins/clusterinfo/**"]
          list-mode: lax
          allow: [github.com/tenderfleet/tender/internal/cluster/configconnector]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal, desc: a built-in plugin uses only what a plugin in another module can}
        entry-points:
          files: ["**/internal/**", "!**/internal/manager/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/manager, desc: only cmd/tender links the manager}
            - {pkg: github.com/tenderfleet/tender/internal/controllers, desc: only the manager imports a controller}
        command-line:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/cli, desc: only cmd/tenderctl links the command line}
            - {pkg: github.com/tenderfleet/tender/internal/dashboard, desc: only tenderctl links the dashboard}
        below-describe:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/dashboard/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/fleet/describe, desc: only the commands and the dashboard put values into words}
        below-ops:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/dashboard/**", "!**/internal/fleet/describe/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/fleet/ops, desc: only the commands and the dashboard act for a person}
        no-flags:
          files: ["**/internal/fleet/**", "**/internal/dashboard/**", "**/internal/display/**"]
          deny:
            - {pkg: github.com/spf13, desc: only the commands know flags}
            - {pkg: k8s.io/cli-runtime/pkg/generic, desc: only the commands know flags and streams}
        tenderctl:
          files: ["**/cmd/tenderctl/**"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/manager, desc: tenderctl does not link the manager}
        domains:
          files: ["**/internal/cluster/**", "**/internal/config/**", "**/internal/delivery/**", "**/internal/display/**", "**/internal/intern/**", "**/internal/kube/**", "**/internal/logging/**", "**/internal/pki/**", "**/internal/yamltext/**", "!**/internal/controllers/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/fleet, desc: imports go down the layers}
            - {pkg: github.com/tenderfleet/tender/internal/install, desc: imports go down the layers}
            - {pkg: github.com/tenderfleet/tender/internal/plugins, desc: imports go down the layers}
        foundations:
          files: ["**/internal/display/**", "**/internal/intern/**", "**/internal/kube/**", "**/internal/pki/**", "**/internal/yamltext/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/cluster, desc: imports go down the layers}
            - {pkg: github.com/tenderfleet/tender/internal/config, desc: imports go down the layers}
            - {pkg: github.com/tenderfleet/tender/internal/delivery, desc: imports go down the layers}
        up-to-manifest:
          files: ["**/internal/delivery/{flux,manifest,helm}/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/delivery/render, desc: a stage of delivery imports no later one}
        up-to-render:
          files: ["**/internal/delivery/{flux,manifest,helm,render}/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/delivery/revision, desc: a stage of delivery imports no later one}
        up-to-revision:
          files: ["**/internal/delivery/{flux,manifest,helm,render,revision}/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/delivery/rollout, desc: a stage of delivery imports no later one}
        up-to-rollout:
          files: ["**/internal/delivery/{flux,manifest,helm,render,revision,rollout}/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/delivery/plan, desc: a stage of delivery imports no later one}
        up-to-plan:
          files: ["**/internal/delivery/{flux,manifest,helm,render,revision,rollout,plan}/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/delivery/artifact, desc: a stage of delivery imports no later one}
        up-to-artifact:
          files: ["**/internal/delivery/{flux,manifest,helm,render,revision,rollout,plan,artifact}/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/delivery/serve, desc: a stage of delivery imports no later one}
            - {pkg: github.com/tenderfleet/tender/internal/delivery/registry, desc: a stage of delivery imports no later one}
            - {pkg: github.com/tenderfleet/tender/internal/delivery/sourcecache, desc: a stage of delivery imports no later one}
            - {pkg: github.com/tenderfleet/tender/internal/delivery/state, desc: a stage of delivery imports no later one}
            - {pkg: github.com/tenderfleet/tender/internal/delivery/identity, desc: a stage of delivery imports no later one}
            - {pkg: sigs.k8s.io/controller-runtime, desc: these stages are pure}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [lll] # A marker cannot be wrapped.
        source: '^\s*// \+'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tenderfleet/tender]
