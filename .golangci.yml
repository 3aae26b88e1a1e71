version: "2"

run:
  build-tags: [compose]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
    depguard:
      rules:
        pure:
          files:
            - "**/internal/kernel/*.go"
            - "**/internal/words/*.go"
            - "**/internal/table/*.go"
            - "**/internal/record/*.go"
            - "**/internal/window/*.go"
            - "**/internal/partition/*.go"
          deny:
            - { pkg: github.com/nats-io, desc: the core does no I/O }
            - { pkg: go.uber.org/zap, desc: the core does not log }
        roles:
          files:
            - "!$test"
            - "!**/internal/cli/*.go"
            - "!**/examples/**"
            - "!**/bench/**"
          deny:
            - { pkg: github.com/jetcount/jetcount/producer, desc: roles meet only in records and subjects }
            - { pkg: github.com/jetcount/jetcount/mapper, desc: roles meet only in records and subjects }
            - { pkg: github.com/jetcount/jetcount/reducer, desc: roles meet only in records and subjects }
        cli:
          files: ["!$test", "!**/cmd/jetcount/*.go"]
          deny:
            - { pkg: github.com/jetcount/jetcount/internal/cli, desc: only main imports the command line }
        unsafe:
          files: ["!**/internal/kernel/*.go"]
          deny:
            - { pkg: unsafe, desc: unsafe code belongs in internal/kernel }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
