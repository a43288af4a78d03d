# The simulator's config for Kubernetes' own conformance suite; see docs/fidelity.md.
apiVersion: kubeletsim.dev/v1
kind: Config
groups:
  # The suite needs untainted nodes, and one spec needs two of them.
  - name: sim
    nodes: 3
    taint: false
rules:
  # Here every image exists. The suite counts on these four not to.
  - match: {image: "foo:non-existent"}
    set: {pull-error: true}
  - match: {image: "webserver:404"}
    set: {pull-error: true}
  - match: {image: "gcr.io/google_samples/gb-redisslave:nonexistent"}
    set: {pull-error: true}
  - match: {image: "localhost/some-image-that-doesnt-exist"}
    set: {pull-error: true}
