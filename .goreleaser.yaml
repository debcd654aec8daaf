version: 2
project_name: lockbroker
# goreleaser empties its directory, and the SDK packages are in dist/ too.
dist: dist/binaries

builds:
  - main: ./cmd/lockbroker
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.buildVersion={{ .Version }}"]

archives:
  - files:
      - LICENSE
      - src: deploy/systemd/*
        dst: systemd
        strip_parent: true

# The project has no place to publish to, so `make release` builds a snapshot and names its version.
snapshot:
  version_template: "{{ .Env.VERSION }}"
release:
  disable: true
changelog:
  disable: true
