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
          files:
            - "${base-path}/podworker/**"
            - "${base-path}/probes/**"
            - "${base-path}/nodestatus/**"
            - "${base-path}/internal/core/kubelet/**"
            - "${base-path}/internal/core/fakeruntime/**"
            - "${base-path}/internal/core/shell/**"
            - "${base-path}/internal/core/behavior/**"
            - "${base-path}/internal/core/podspec/**"
            - "${base-path}/internal/core/podstatus/**"
            - "${base-path}/internal/core/podenv/**"
            - "${base-path}/internal/core/prober/**"
            - "${base-path}/internal/core/ipam/**"
            - "${base-path}/internal/core/kwok/**"
            - "${base-path}/internal/core/usage/**"
            - "${base-path}/internal/core/event/**"
            - "${base-path}/internal/core/simtime/**"
            - "${base-path}/internal/core/draw/**"
            - "!$test"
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
            - {pkg: github.com/kubeletsim/kubeletsim/kubeletsim, desc: imports point down}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/serve/apiclient, desc: imports point down}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/core/engine, desc: imports point down}

        # cmd -> cli -> kubeletsim -> kubeapi -> driver -> kubelet -> podworker, nodestatus -> probes.
        # Each rule keeps one layer from those below it; "core" has done so for three of them.
        below-cli:
          files:
            - "${base-path}/kubeletsim/**"
            - "${base-path}/internal/serve/apiclient/**"
            - "${base-path}/internal/core/engine/**"
            - "${base-path}/podworker/**"
            - "${base-path}/probes/**"
            - "${base-path}/nodestatus/**"
            - "${base-path}/internal/core/kubelet/**"
            - "${base-path}/internal/core/fakeruntime/**"
            - "${base-path}/internal/core/shell/**"
            - "${base-path}/internal/core/behavior/**"
            - "${base-path}/internal/core/podspec/**"
            - "${base-path}/internal/core/podstatus/**"
            - "${base-path}/internal/core/podenv/**"
            - "${base-path}/internal/core/prober/**"
            - "${base-path}/internal/core/ipam/**"
            - "${base-path}/internal/core/kwok/**"
            - "${base-path}/internal/core/usage/**"
            - "${base-path}/internal/core/event/**"
            - "${base-path}/internal/core/simtime/**"
            - "${base-path}/internal/core/draw/**"
            - "!$test"
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/internal/cli, desc: imports point down}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/cli/clustercli, desc: imports point down}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/cluster/localcluster, desc: imports point down}
        below-library:
          files:
            - "${base-path}/internal/serve/apiclient/**"
            - "${base-path}/internal/core/engine/**"
            - "!$test"
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/kubeletsim, desc: imports point down}
        below-kubeapi:
          files:
            - "${base-path}/internal/core/engine/**"
            - "!$test"
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/internal/serve/apiclient, desc: imports point down}
        below-kubelet:
          files:
            - "${base-path}/podworker/**"
            - "${base-path}/probes/**"
            - "${base-path}/nodestatus/**"
            - "${base-path}/internal/core/fakeruntime/**"
            - "${base-path}/internal/core/shell/**"
            - "${base-path}/internal/core/behavior/**"
            - "${base-path}/internal/core/podspec/**"
            - "${base-path}/internal/core/podstatus/**"
            - "${base-path}/internal/core/podenv/**"
            - "${base-path}/internal/core/prober/**"
            - "${base-path}/internal/core/ipam/**"
            - "${base-path}/internal/core/kwok/**"
            - "${base-path}/internal/core/usage/**"
            - "${base-path}/internal/core/event/**"
            - "${base-path}/internal/core/simtime/**"
            - "${base-path}/internal/core/draw/**"
            - "!$test"
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/internal/core/kubelet$, desc: imports point down}
        below-workers:
          files:
            - "${base-path}/probes/**"
            - "!$test"
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/podworker, desc: imports point down}
            - {pkg: github.com/kubeletsim/kubeletsim/nodestatus, desc: imports point down}

        control-plane:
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
            - "!${base-path}/internal/inmemory/simcluster/**" # the library does not import it, as a test checks
            - "!$test"
          allow:
            - k8s.io/kubernetes/pkg/fieldpath
            - k8s.io/kubernetes/pkg/probe
            - k8s.io/kubernetes/pkg/util/parsers
            - k8s.io/kubernetes/third_party/forked/golang/expansion
          deny:
            - {pkg: k8s.io/kubernetes, desc: "list it in .golangci.yml if it registers no feature gates"}

        test-harness:
          files: [$all, "!$test", "!${base-path}/internal/tools/bench/**", "!${base-path}/internal/tools/compare/**"]
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/internal/testing/testcluster, desc: it is for tests and measurements}

        black-box:
          files:
            - "${base-path}/conformance/**"
          deny:
            - {pkg: github.com/kubeletsim/kubeletsim/kubeletsim, desc: the suite never knows the simulator}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/serve/apiclient, desc: the suite never knows the simulator}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/core/engine, desc: the suite never knows the simulator}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/core/kubelet$, desc: the suite never knows the simulator}
            - {pkg: github.com/kubeletsim/kubeletsim/internal/core/fakeruntime, desc: the suite never knows the simulator}
            - {pkg: github.com/kubeletsim/kubeletsim/podworker, desc: the suite never knows the simulator}
            - {pkg: github.com/kubeletsim/kubeletsim/probes, desc: the suite never knows the simulator}
            - {pkg: github.com/kubeletsim/kubeletsim/nodestatus, desc: the suite never knows the simulator}

  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^(podworker|probes|nodestatus|internal/(kubelet|fakeruntime|shell|behavior|podspec|podstatus|podenv|prober|ipam|kwok|usage|event|simtime|draw))/
      - linters: [forbidigo]
        path: _test\.go$
