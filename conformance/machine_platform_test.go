package conformance

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
)

const providerIDFlag = "--provider-id=example://{name}"

// hasCloudProvider reports whether the kubelet has --cloud-provider=external, and a --node-ip.
func hasCloudProvider(n *v1.Node) bool {
	return n.Annotations["alpha.kubernetes.io/provided-node-ip"] != ""
}

func playNodeCloud(ctx context.Context, r *machineRun) {
	own := r.awaitNode(ctx, anyNode).Status.Addresses[0].Address
	nameOf := func(address string) string {
		switch {
		case address == own:
			return "the machine's"
		case strings.HasPrefix(address, "192.0.2."):
			return address
		default:
			return "its own"
		}
	}
	note := func(fact string, p *v1.Pod) {
		r.facts[fact] = fmt.Sprintf("hostIP %s, podIP %s", nameOf(p.Status.HostIP), nameOf(p.Status.PodIP))
	}
	onHost := func(p *v1.Pod) { p.Spec.HostNetwork = true }
	r.startPod(ctx, "old")
	r.startPod(ctx, "old-on-host", onHost)

	for i, addresses := range []string{
		`[{"type": "ExternalIP", "address": "192.0.2.8"}, {"type": "InternalIP", "address": "192.0.2.9"}]`,
		`[{"type": "ExternalIP", "address": "192.0.2.8"}]`,
		`null`,
	} {
		step := fmt.Sprintf("%d. ", i+1)
		r.patchNode(ctx, `{"status": {"addresses": `+addresses+`}}`, "status")
		var listed []string
		for _, a := range r.awaitCycle(ctx).Status.Addresses {
			listed = append(listed, fmt.Sprint(a.Type, " ", nameOf(a.Address)))
		}
		r.facts[step+"after a patch of "+addresses] = strings.Join(listed, ", ")
		fresh := r.startPod(ctx, fmt.Sprint("new-", i))
		note(step+"new pod", fresh)
		note(step+"new pod on the host's network", r.startPod(ctx, fmt.Sprint("new-on-host-", i), onHost))
		for name, fact := range map[string]string{"old": "old pod", "old-on-host": "old pod on the host's network"} {
			r.syncPod(ctx, name)
			note(step+fact, r.awaitPod(ctx, name, func(p *v1.Pod) bool { return p.Status.HostIP == fresh.Status.HostIP }))
		}
	}
}

func runs(system v1.OSName) func(*v1.Node) bool {
	return func(n *v1.Node) bool { return n.Status.NodeInfo.OperatingSystem == string(system) }
}

// playNodeOS never names a system in its facts, so that the recording of a Linux kubelet can judge a Windows node.
func playNodeOS(ctx context.Context, r *machineRun) {
	before := r.awaitNode(ctx, anyNode)
	own := before.Status.NodeInfo.OperatingSystem
	other := map[string]string{"linux": "windows", "windows": "linux"}[own]
	noteLabels := func(fact string, n *v1.Node) {
		info := n.Status.NodeInfo
		r.facts[fact] = fmt.Sprintf("OS %t, architecture %t", n.Labels[v1.LabelOSStable] == info.OperatingSystem, n.Labels[v1.LabelArchStable] == info.Architecture)
	}
	noteLabels("1. the labels agree with nodeInfo", before)
	r.facts["1. a pod that names no system"] = outcomeOf(r.startPod(ctx, "none"))
	systems := map[string]string{"own": own, "other": other}
	try := func(step int, whose, where string) {
		label := map[string]string{v1.LabelOSStable: systems[whose]}
		pod := r.startPod(ctx, fmt.Sprintf("%s-%s-%d", whose, where, step), map[string]func(*v1.Pod){
			"field":    func(p *v1.Pod) { p.Spec.OS = &v1.PodOS{Name: v1.OSName(systems[whose])} },
			"label":    func(p *v1.Pod) { p.Labels = label },
			"selector": func(p *v1.Pod) { p.Spec.NodeSelector = label },
		}[where])
		r.facts[fmt.Sprintf("%d. a pod with the %s system in its %s", step, whose, where)] = outcomeOf(pod)
	}
	for _, where := range []string{"field", "label", "selector"} {
		try(1, "own", where)
		try(1, "other", where)
	}

	// Just after a report, the labels stay wrong for ten seconds. A pod that selects the wrong one would race with their repair.
	r.awaitCycle(ctx)
	r.patchNode(ctx, fmt.Sprintf(`{"metadata": {"labels": {%q: %q, %q: "s390x"}}}`, v1.LabelOSStable, other, v1.LabelArchStable))
	try(2, "own", "selector")
	for _, where := range []string{"field", "label"} {
		try(2, "own", where)
		try(2, "other", where)
	}
	noteLabels("3. the labels agree again", r.awaitCycle(ctx))
}
