version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        engine:
          files: ["**/lockengine/**", "!$test"]
          deny:
            - { pkg: google.golang.org/grpc, desc: the engine knows nothing of gRPC }
            - { pkg: github.com/lockbroker/lockbroker/server, desc: imports point from server to lockengine }
        # Each layer of the engine may import only these others. lockengine/doc.go has the picture.
        session:
          files: ["**/lockengine/internal/session/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
        commit:
          files: ["**/lockengine/internal/commit/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
            - github.com/lockbroker/lockbroker/lockengine/internal/session
        root:
          files: ["**/lockengine/internal/root/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
            - github.com/lockbroker/lockbroker/lockengine/internal/session
            - github.com/lockbroker/lockbroker/lockengine/internal/commit
        queue:
          files: ["**/lockengine/internal/queue/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
            - github.com/lockbroker/lockbroker/lockengine/internal/session
            - github.com/lockbroker/lockbroker/lockengine/internal/commit
            - github.com/lockbroker/lockbroker/lockengine/internal/root
        recipe:
          files: ["**/lockengine/internal/recipe/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
            - github.com/lockbroker/lockbroker/lockengine/internal/session
            - github.com/lockbroker/lockbroker/lockengine/internal/queue
        sweep:
          files: ["**/lockengine/internal/sweep/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
            - github.com/lockbroker/lockbroker/lockengine/internal/session
            - github.com/lockbroker/lockbroker/lockengine/internal/queue
        inspect:
          files: ["**/lockengine/internal/inspect/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
            - github.com/lockbroker/lockbroker/lockengine/internal/session
            - github.com/lockbroker/lockbroker/lockengine/internal/commit
            - github.com/lockbroker/lockbroker/lockengine/internal/root
            - github.com/lockbroker/lockbroker/lockengine/internal/durable
        deadlock:
          files: ["**/lockengine/internal/deadlock/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
            - github.com/lockbroker/lockbroker/lockengine/internal/session
            - github.com/lockbroker/lockbroker/lockengine/internal/commit
            - github.com/lockbroker/lockbroker/lockengine/internal/inspect
        durable:
          files: ["**/lockengine/internal/durable/*.go"]
          list-mode: lax
          deny: [{ pkg: github.com/lockbroker/lockbroker/lockengine/internal, desc: layers import only downwards }]
          allow:
            - github.com/lockbroker/lockbroker/lockengine/internal/count
            - github.com/lockbroker/lockbroker/lockengine/internal/fault
            - github.com/lockbroker/lockbroker/lockengine/internal/session
            - github.com/lockbroker/lockbroker/lockengine/internal/commit
            - github.com/lockbroker/lockbroker/lockengine/internal/root
        sdk:
          files: ["**/clientsdk/go/**", "!$test"]
          deny:
            - { pkg: github.com/go-zookeeper/zk, desc: an SDK links no ZooKeeper client }
            - { pkg: github.com/lockbroker/lockbroker/lockengine, desc: an SDK imports only the generated API }
            - { pkg: github.com/lockbroker/lockbroker/server, desc: an SDK imports only the generated API }
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
  exclusions:
    presets: [std-error-handling] # Close, and printing
    paths: [node_modules]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lockbroker/lockbroker]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
