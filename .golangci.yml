version: "2"

run:
  build-tags: [e2e, servers]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, unconvert, usestdlibvars]
  settings:
    # The folders are the layers, and imports point down them. CONTRIBUTING.md has the picture.
    depguard:
      rules:
        kubernetes-is-the-schedulers:
          files: [$all, "!**/plugins/**", "!**/cmd/stow-scheduler/**", "!**/test/bench/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only the scheduler imports Kubernetes itself}
        product:
          files: [$all, "!**/test/**", "!$test"]
          deny:
            - {pkg: kubestow.io/kubestow/test, desc: product code has no test branches}

        # A component may import itself and the layers below. The longer match wins.
        plugins:
          files: ["**/plugins/**"]
          list-mode: lax
          allow: [kubestow.io/kubestow/plugins, &kube kubestow.io/kubestow/internal/kube, &policy kubestow.io/kubestow/internal/policy,
            &protocol kubestow.io/kubestow/internal/protocol, &api kubestow.io/kubestow/api, &test kubestow.io/kubestow/test]
          deny: [&apart {pkg: kubestow.io/kubestow, desc: components do not import each other}]
        webhook:
          files: ["**/webhook/**"]
          list-mode: lax
          allow: [kubestow.io/kubestow/webhook, *kube, *policy, *protocol, *api, *test]
          deny: [*apart]
        controller:
          # The status client is tested against the mover's own server, and the simulation runs the webhooks too.
          files: ["**/internal/controller/**", "!**/moverclient/*_test.go", "!**/failover/simulation/*_test.go"]
          list-mode: lax
          allow: [kubestow.io/kubestow/internal/controller, *kube, *policy, *protocol, *api, *test]
          deny: [*apart]
        agent:
          files: ["**/internal/agent/**"]
          list-mode: lax
          allow: [kubestow.io/kubestow/internal/agent, &host kubestow.io/kubestow/internal/host, *kube, *policy, *protocol, *api, *test]
          deny: [*apart]
        cli:
          files: ["**/internal/cli/**"]
          list-mode: lax
          allow: [kubestow.io/kubestow/internal/cli, *kube, *policy, *protocol, *api, *test]
          deny: [*apart]
        commands:
          files: ["**/internal/cli/*/**"]
          list-mode: lax
          allow: [kubestow.io/kubestow/internal/cli/internal]
          deny: [{pkg: kubestow.io/kubestow/internal/cli, desc: commands do not import each other}]
        controllers:
          files: ["**/internal/controller/*/**", "!**/failover/simulation/*_test.go"]
          list-mode: lax
          allow: [kubestow.io/kubestow/internal/controller/internal, kubestow.io/kubestow/internal/controller/moverrun]
          deny: [{pkg: kubestow.io/kubestow/internal/controller, desc: controllers do not import each other}]
        mover:
          files: ["**/internal/mover/**", "**/cmd/stow-mover/**"]
          list-mode: lax
          allow: [kubestow.io/kubestow/internal/mover, *host, *policy, *protocol, *test]
          deny:
            - *apart
            - {pkg: k8s.io/client-go, desc: &alone the mover has no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *alone}

        kube:
          files: ["**/internal/kube/**"]
          list-mode: lax
          allow: [*kube, *policy, *protocol, *api, *test]
          deny: [&down {pkg: kubestow.io/kubestow, desc: imports point down}]
        host:
          files: ["**/internal/host/**"]
          list-mode: lax
          allow: [*host]
          deny: [*down]
        policy:
          files: ["**/internal/policy/**", "**/webhook/internal/rules/**"]
          list-mode: lax
          allow: [*policy, *protocol, *api, kubestow.io/kubestow/webhook/internal]
          deny:
            - *down
            - &no-client {pkg: k8s.io/client-go, desc: &pure this layer does not talk to a cluster}
            - &no-runtime {pkg: sigs.k8s.io/controller-runtime, desc: *pure}
        protocol:
          files: ["**/internal/protocol/**"]
          list-mode: lax
          allow: [*protocol, *api]
          deny: [*down, *no-client, *no-runtime]
        api:
          files: ["**/api/**"]
          list-mode: lax
          allow: [*api]
          deny: [*down]
