version: "2"

linters:
  default: standard
  enable:
    - bodyclose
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
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # it cannot see the bounds checks before a conversion
        - G204 # tests run real programs
        - G304 # users name the files to read
        - G404 # seeded generators are meant; ids come from crypto/rand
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
