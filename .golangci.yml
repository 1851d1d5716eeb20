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
          files: ["**/plugins/**", "**/webhook/**", "**/internal/controller/**", "**/internal/{movers,mounts,moverclient,storage}/**", "!**/internal/moverclient/*_test.go", "**/internal/cli/**"]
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
          files: ["**/internal/{podintent,headroom,profile,demand,injection,rollout,attempts,claims,moverpod,fencing,binding}/**"]
          list-mode: lax
          allow:
            - kubestow.io/kubestow/api
            - kubestow.io/kubestow/internal/attempts
            - kubestow.io/kubestow/internal/backoff
            - kubestow.io/kubestow/internal/claims
            - kubestow.io/kubestow/internal/datasetdir
            - kubestow.io/kubestow/internal/demand
            - kubestow.io/kubestow/internal/fencing
            - kubestow.io/kubestow/internal/injection
            - kubestow.io/kubestow/internal/moverapi
            - kubestow.io/kubestow/internal/moverpod
            - kubestow.io/kubestow/internal/podintent
            - kubestow.io/kubestow/internal/profile
            - kubestow.io/kubestow/internal/statusapi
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
        mover:
          files: ["**/internal/mover/**", "**/cmd/stow-mover/**"]
          list-mode: lax
          allow:
            - kubestow.io/kubestow/internal/backoff
            - kubestow.io/kubestow/internal/mover/
            - kubestow.io/kubestow/internal/moverapi
            - kubestow.io/kubestow/internal/peercert
            - kubestow.io/kubestow/internal/statusapi
            - kubestow.io/kubestow/internal/version
            - kubestow.io/kubestow/test
          deny:
            - {pkg: kubestow.io/kubestow, desc: the mover shares only formats with the rest}
            - {pkg: k8s.io/client-go, desc: &alone the mover has no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *alone}
        formats:
          files: ["**/internal/{backoff,datasetdir,moverapi,peercert,statusapi}/**"]
          list-mode: lax
          allow:
            - kubestow.io/kubestow/api
            - kubestow.io/kubestow/internal/moverapi
          deny:
            - {pkg: kubestow.io/kubestow, desc: formats are the lowest layer}
            - {pkg: k8s.io/client-go, desc: *alone}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *alone}
        api:
          files: ["**/api/**"]
          deny:
            - {pkg: kubestow.io/kubestow/internal, desc: the API is the lowest layer}
