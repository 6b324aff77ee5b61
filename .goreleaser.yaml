# The archives of a release, which .ci/release builds into dist/. See docs/install.md.
version: 2
project_name: statefuld

builds:
  - main: ./cmd/statefuld
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # GoReleaser drops the tag's v. It is put back, so that the version reads as it does after go install.
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - README.md
      - docs
      - config/example.toml # Only this file, because the rest of that folder holds the user's keys.

checksum:
  name_template: checksums.txt

# Nothing is uploaded, so GoReleaser needs no token.
release:
  disable: true
changelog:
  disable: true
