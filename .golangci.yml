version: "2"

run:
  build-tags: [e2e]
  timeout: 30m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, unconvert, usestdlibvars]
  settings:
    # Imports point down the layers in docs/development.md, and the components of one layer never import each other.
    depguard:
      rules:
        kubernetes-is-the-schedulers:
          files: [$all, "!**/plugins/**", "!**/internal/scheduler/**", "!**/cmd/stow-scheduler/**", "!**/test/bench/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only the scheduler imports Kubernetes itself}
        product:
          files: [$all, "!**/test/**", "!$test"]
          deny:
            - {pkg: kubestow.io/kubestow/test, desc: product code has no test branches}
        components:
          files: ["**/plugins/**", "**/webhook/**", "**/internal/controller/**", "**/internal/cli/**"]
          deny:
            - {pkg: kubestow.io/kubestow/plugins, desc: &apart components do not import each other}
            - {pkg: kubestow.io/kubestow/webhook, desc: *apart}
            - {pkg: kubestow.io/kubestow/internal/controller, desc: *apart}
            - {pkg: kubestow.io/kubestow/internal/agent, desc: *apart}
            - {pkg: kubestow.io/kubestow/internal/mover/, desc: *apart}
            - {pkg: kubestow.io/kubestow/internal/cli, desc: *apart}
        agent:
          files: ["**/internal/agent/**"]
          deny:
            - {pkg: kubestow.io/kubestow/plugins, desc: *apart}
            - {pkg: kubestow.io/kubestow/webhook, desc: *apart}
            - {pkg: kubestow.io/kubestow/internal/controller, desc: *apart}
            - {pkg: kubestow.io/kubestow/internal/mover/, desc: *apart}
            - {pkg: kubestow.io/kubestow/internal/cli, desc: *apart}
        decisions:
          files: ["**/internal/{podintent,headroom,profile,demand,injection,rollout}/**"]
          list-mode: lax
          allow:
            - kubestow.io/kubestow/api
            - kubestow.io/kubestow/internal/demand
            - kubestow.io/kubestow/internal/injection
            - kubestow.io/kubestow/internal/podintent
            - kubestow.io/kubestow/internal/profile
          deny:
            - {pkg: kubestow.io/kubestow, desc: decisions import only types and other decisions}
            - {pkg: k8s.io/client-go, desc: &pure decisions do no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *pure}
        controller-support:
          files: ["**/internal/{reconcile,mirror}/**"]
          list-mode: lax
          allow:
            - kubestow.io/kubestow/api
          deny:
            - {pkg: kubestow.io/kubestow, desc: what all controllers share knows none of them}
        api:
          files: ["**/api/**"]
          deny:
            - {pkg: kubestow.io/kubestow/internal, desc: the API is the lowest layer}
