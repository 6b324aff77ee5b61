version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - gosec
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        # The public packages are built on internal/, so it must not import them.
        # turn and resource are the exceptions: their job is to join them.
        floors:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/turn/**"
            - "!${base-path}/internal/resource/**"
            - "!${base-path}/internal/testkit/**"
          deny:
            - { pkg: github.com/statefuld/statefuld/delta, desc: it is a public package }
            - { pkg: github.com/statefuld/statefuld/httpapi, desc: it is a public package }
            - { pkg: github.com/statefuld/statefuld/state, desc: it is a public package }
            - { pkg: github.com/statefuld/statefuld/upstream, desc: it is a public package }
            - { pkg: github.com/statefuld/statefuld/ws, desc: it is a public package }
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # it cannot see the bounds checks before a conversion
        - G204 # tests run real programs
        - G304 # users name the files to read
        - G404 # seeded generators are meant; ids come from crypto/rand
        - G703 # as G304
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
