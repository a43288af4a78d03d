version: "2"

run:
  build-tags: [long]
  relative-path-mode: gomod

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [depguard, forbidigo, nolintlint, revive]

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming

    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]

    # Applies to the core only; see the exclusions below.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local|LoadLocation)|context\.With(Timeout|Deadline)(Cause)?)$
          msg: the core reads no clock; it is given the time, see internal/core/simtime
        - pattern: \.(Now|NowMicro)$
          pkg: ^k8s\.io/apimachinery/pkg/apis/meta/v1$
          msg: the core reads no clock; it is given the time, see internal/core/simtime
        - pattern: ^(fmt\.(Print|Scan)(f|ln)?|print|println)$
          msg: the core does no I/O
        - pattern: ^(net\.(Dial|Listen|Lookup|Resolve|Interface).*|http\.(Get|Head|Post|PostForm|Default.*|ListenAndServe.*|Transport))$
          msg: the core does no I/O
        - pattern: ^filepath\.(Abs|EvalSymlinks|Glob|Walk|WalkDir)$
          msg: the core does no I/O

    depguard:
      rules:
        core:
          files: ["${base-path}/internal/core/**", "${base-path}/{podworker,probes,nodestatus}/**", "!$test"]
          deny:
            - {pkg: os, desc: the core does no I/O}
            - {pkg: syscall, desc: the core does no I/O}
            - {pkg: golang.org/x/sys, desc: the core does no I/O}
            - {pkg: io/ioutil, desc: the core does no I/O}
            - {pkg: log, desc: the core does no I/O}
            - {pkg: k8s.io/klog, desc: the core does no I/O}
            - {pkg: k8s.io/client-go, desc: the core does no I/O}
            - {pkg: mvdan.cc/sh/v3/interp, desc: the core does no I/O}
            - {pkg: math/rand, desc: the core draws from internal/core/draw}
            - {pkg: crypto/rand, desc: the core draws from internal/core/draw}
            - {pkg: github.com/google/uuid, desc: the core draws from internal/core/draw}
            - {pkg: k8s.io/apimachinery/pkg/util/rand, desc: the core draws from internal/core/draw}
            - {pkg: k8s.io/apimachinery/pkg/util/uuid, desc: the core draws from internal/core/draw}
            - {pkg: k8s.io/utils/clock, desc: the core reads no clock}
            - {pkg: k8s.io/apimachinery/pkg/util/wait, desc: the core reads no clock}

        # Each layer may import only those before it: core, config, serve, cluster, scale, cli.
        layer-core:
          list-mode: lax
          files: ["${base-path}/internal/core/**", "${base-path}/{podworker,probes,nodestatus}/**", "!$test"]
          allow:
            - github.com/kubeletsim/kubeletsim/internal/core
            - github.com/kubeletsim/kubeletsim/podworker
            - github.com/kubeletsim/kubeletsim/probes
            - github.com/kubeletsim/kubeletsim/nodestatus
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim, desc: imports point down; see docs/architecture.md}
        layer-config:
          list-mode: lax
          files: ["${base-path}/internal/{config,inmemory}/**", "!$test"]
          allow:
            - github.com/kubeletsim/kubeletsim/internal/core
            - github.com/kubeletsim/kubeletsim/internal/config
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim, desc: imports point down; see docs/architecture.md}
        layer-serve:
          list-mode: lax
          files: ["${base-path}/internal/serve/**", "${base-path}/kubeletsim/**", "!$test"]
          allow:
            - github.com/kubeletsim/kubeletsim/internal/core
            - github.com/kubeletsim/kubeletsim/internal/config
            - github.com/kubeletsim/kubeletsim/internal/serve
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim, desc: imports point down; see docs/architecture.md}
        layer-cluster:
          list-mode: lax
          files: ["${base-path}/internal/cluster/**", "!$test"]
          allow:
            - github.com/kubeletsim/kubeletsim/internal/core
            - github.com/kubeletsim/kubeletsim/internal/config
            - github.com/kubeletsim/kubeletsim/internal/inmemory
            - github.com/kubeletsim/kubeletsim/internal/serve
            - github.com/kubeletsim/kubeletsim/internal/cluster
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim, desc: imports point down; see docs/architecture.md}
        layer-scale:
          list-mode: lax
          files: ["${base-path}/internal/scale/**", "!$test"]
          allow:
            - github.com/kubeletsim/kubeletsim/internal/core
            - github.com/kubeletsim/kubeletsim/internal/config
            - github.com/kubeletsim/kubeletsim/internal/serve
            - github.com/kubeletsim/kubeletsim/internal/cluster
            - github.com/kubeletsim/kubeletsim/internal/scale
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim, desc: imports point down; see docs/architecture.md}
        layer-commands:
          files: ["${base-path}/{cmd,internal/cli}/**", "!$test"]
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/internal/testing, desc: the product does not link what is for tests}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/tools, desc: the product does not link the tools}

        control-plane:
          list-mode: lax
          # The readers of etcd's files are no server.
          allow: [go.etcd.io/etcd/server/v3/storage]
          files:
            - $all
            - "!${base-path}/cmd/kubeletsim-cluster/**"
            - "!${base-path}/internal/cluster/components/**"
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/internal/cluster/components, desc: only kubeletsim-cluster links the control plane}
            - {pkg: k8s.io/kubernetes/cmd, desc: only kubeletsim-cluster links the control plane}
            - {pkg: go.etcd.io/etcd/server, desc: only kubeletsim-cluster links the control plane}
            - {pkg: k8s.io/kubectl/pkg/cmd, desc: only kubeletsim-cluster links the control plane}

        # Most of k8s.io/kubernetes registers feature gates, which every importer
        # of the library would inherit. These packages do not.
        feature-gates:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/internal/cluster/components/**"
            - "!${base-path}/internal/cluster/intercept/**"
            - "!${base-path}/internal/cluster/preload/**"
            - "!${base-path}/internal/cluster/store/**"
            - "!${base-path}/internal/cluster/twin/**"
            - "!${base-path}/internal/inmemory/simcluster/**" # the library does not import it, as a test checks
            - "!$test"
          allow:
            - k8s.io/kubernetes/pkg/apis/storage/util
            - k8s.io/kubernetes/pkg/fieldpath
            - k8s.io/kubernetes/pkg/probe
            - k8s.io/kubernetes/pkg/util/parsers
            - k8s.io/kubernetes/third_party/forked/golang/expansion
          deny:
            - {pkg: k8s.io/kubernetes, desc: "list it in .golangci.yml if it registers no feature gates"}

        black-box:
          list-mode: lax
          files: ["${base-path}/conformance/**"]
          allow:
            - github.com/kubeletsim/kubeletsim/internal/testing
            - github.com/kubeletsim/kubeletsim/internal/cluster
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim, desc: the suite never knows the simulator}

  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^(internal/core|podworker|probes|nodestatus)/
      - linters: [forbidigo]
        path: _test\.go$
