package podworker

import (
	"errors"

	"k8s.io/utils/ptr"
)

// configureSandbox asks for a sandbox, unless the kubelet itself finds fault with the pod.
// It mirrors generatePodSandboxConfig in pkg/kubelet/kuberuntime/kuberuntime_sandbox.go.
func (w *Worker) configureSandbox() {
	w.warnOfResolver()
	spec := &w.rt.Template.Spec
	var err error
	if ptr.Deref(spec.SetHostnameAsFQDN, false) {
		err = w.rt.Scope().CheckHostname()
	}
	if err == nil && !ptr.Deref(spec.HostUsers, true) && !w.rt.Runtime().UserNamespaces {
		err = errNoUserNamespaces
	}
	if err != nil {
		w.sandboxFailed(err)
		return
	}
	w.sleep(w.latency().StartSandbox, (*Worker).runSandbox)
}

var errNoUserNamespaces = errors.New("can't set `spec.hostUsers: false`, runtime does not support user namespaces")

// sandboxFailed ends the sync. A pod that is ending has no use for a sandbox, and so is not told.
func (w *Worker) sandboxFailed(err error) {
	if !w.Ending() {
		w.warn(nil, "FailedCreatePodSandBox", "Failed to create pod sandbox: "+err.Error())
	}
	w.op.failed = true
	w.end()
}

// warnOfResolver says what the pod's resolv.conf has no room for. A kubelet finds that out
// anew for each sandbox, and in each sync that starts a container.
func (w *Worker) warnOfResolver() {
	if w.rt.Template.Spec.DNSConfig == nil {
		return
	}
	for _, warning := range w.rt.Scope().ResolverWarnings() {
		w.warn(nil, "DNSConfigForming", warning)
	}
}
