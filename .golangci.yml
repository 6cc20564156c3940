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
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        apis:
          files: ["**/apis/**"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: the APIs are for anyone to import}
            - {pkg: github.com/tenderfleet/tender/internal, desc: imports go one way}
        controllers:
          files: ["**/internal/**", "!**/internal/manager/**", "!$test"]
          deny:
            - {pkg: github.com/tenderfleet/tender/internal/controllers/, desc: only the manager imports a controller}
            - {pkg: github.com/tenderfleet/tender/internal/manager, desc: imports go one way}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tenderfleet/tender]
