package fakeruntime

import "github.com/kubeletsim/kubeletsim/internal/core/shell"

// stopSignal returns the signal that asks the container to stop. An unknown
// program is taken to obey the one that its author chose, as it would SIGTERM.
// It mirrors getContainerConfigStopSignal in pkg/kubelet/kuberuntime/helpers.go.
func (c *Container) stopSignal() shell.Signal {
	if !c.pod.runtime.Profile.StopSignals {
		return shell.SIGTERM
	}
	signal, parsed := shell.ParseSignal(string(c.Spec.StopSignal()))
	if !parsed || signal != shell.SIGKILL && !c.known() {
		return shell.SIGTERM
	}
	return signal
}
