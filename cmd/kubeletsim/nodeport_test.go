package main_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// caller is somebody who calls a simulator's node port.
type caller struct {
	w           *world
	address     string
	token       string
	certificate tls.Certificate
}

func (w *world) anonymous(simulator *testcluster.Process) caller {
	return caller{w: w, address: "https://127.0.0.1:" + nodePortURL.FindStringSubmatch(simulator.Output())[1]}
}

// withGrant is the caller as a new service account, which may get a subresource of those nodes.
func (c caller) withGrant(subresource string, nodes ...string) caller {
	w := c.w
	meta := metav1.ObjectMeta{Name: w.name + "-" + subresource}
	accounts, rbac := w.cluster.Client.CoreV1().ServiceAccounts(w.name), w.cluster.Client.RbacV1()
	w.Expect(accounts.Create(w.ctx, &v1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{})).NotTo(BeNil())
	w.Expect(rbac.ClusterRoles().Create(w.ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"nodes/" + subresource}, Verbs: []string{"get"}, ResourceNames: nodes},
	}}, metav1.CreateOptions{})).NotTo(BeNil())
	w.Expect(rbac.ClusterRoleBindings().Create(w.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.name, Name: meta.Name}},
	}, metav1.CreateOptions{})).NotTo(BeNil())
	// The simulator remembers a refusal, so the grant must be in force first.
	w.Eventually(func() int {
		return w.startKubectl(nil, "auth", "can-i", "get", "nodes/"+nodes[0], "--subresource="+subresource, "--as=system:serviceaccount:"+w.name+":"+meta.Name).Wait(patience)
	}).Should(BeZero())
	token, err := accounts.CreateToken(w.ctx, meta.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	c.token = token.Status.Token
	return c
}

func (c caller) withCertificate(certPEM, keyPEM []byte) caller {
	var err error
	c.certificate, err = tls.X509KeyPair(certPEM, keyPEM)
	c.w.Expect(err).NotTo(HaveOccurred())
	return c
}

func (c caller) asAdministrator() caller {
	config := c.w.cluster.RESTConfig()
	return c.withCertificate(config.CertData, config.KeyData)
}

// ask takes "METHOD PATH", and returns "CODE BODY" or the error.
func (c caller) ask(line string) string {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(c.w.ctx, method, c.address+path, nil)
	c.w.Expect(err).NotTo(HaveOccurred())
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	client := &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		InsecureSkipVerify:   true, // its certificate is self-signed, as a kubelet's is
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &c.certificate, nil },
	}}}
	reply, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	c.w.Expect(err).NotTo(HaveOccurred())
	return fmt.Sprintf("%d %s", reply.StatusCode, body)
}

func TestWhomTheNodePortLetsIn(t *testing.T) {
	w := newWorld(t, "guard")
	nobody := w.anonymous(w.run("--nodes=2", "--server-address=127.0.0.1:0"))
	w.createPod("far", "guard-1", idling)
	w.runPod("near", "guard-0", idling)
	w.awaitPod("far")
	const logs, exec = "GET /containerLogs/guard/near/app", " /exec/guard/near/app?command=true&output=1"
	admin, proxier, lister := nobody.asAdministrator(), nobody.withGrant("proxy", "guard-0"), nobody.withGrant("pods", "guard-0")

	selfSigned, key, err := cert.GenerateSelfSignedCertKey("system:node:guard-0", nil, nil)
	w.Expect(err).NotTo(HaveOccurred())
	forger, guesser, plain := nobody.withCertificate(selfSigned, key), nobody, proxier
	guesser.token, plain.address = "made-up", strings.Replace(plain.address, "https", "http", 1)
	for _, stranger := range []caller{nobody, forger, guesser} {
		for _, request := range []string{
			logs, "GET" + exec, "POST" + exec, "POST /attach/guard/near/app?output=1", "POST /portForward/guard/near", "GET /pods", "GET /nodes/guard-0/pods", "GET /configz",
			"GET /healthz", "GET /metrics", "GET /metrics/cadvisor",
		} {
			w.Expect(stranger.ask(request)).To(Equal("401 Unauthorized\n"), request)
		}
	}
	w.Expect([]string{proxier.ask("GET /nodes/guard-0/healthz"), proxier.ask("GET /nodes/guard-1/healthz"), lister.ask("GET /nodes/guard-0/healthz")}).
		To(HaveExactElements("200 ok", HavePrefix("403 "), HaveSuffix("subresource(s)=[healthz proxy])\n")))
	w.Expect([]string{plain.ask("GET /healthz"), plain.ask(logs)}).To(HaveExactElements("200 ok\n", HavePrefix("404 ")))

	for _, test := range []struct {
		caller
		request string
		want    OmegaMatcher
	}{
		{admin, logs, Equal("200 hello\n")},
		{proxier, logs, Equal("200 hello\n")},
		{proxier, "GET /containerLogs/guard/far/app", HavePrefix("403 ")},
		{proxier, "GET /nodes/guard-0/containerLogs/guard/far/app", HavePrefix("404 ")},
		{proxier, "POST" + exec, Equal("403 Forbidden (user=system:serviceaccount:guard:guard-proxy, verb=create, resource=nodes, subresource(s)=[proxy])\n")},
		{lister, logs, HavePrefix("403 ")},
		{lister, "GET" + exec, HavePrefix("403 ")},
		{lister, "GET /nodes/guard-1/pods", HavePrefix("403 ")},
		{lister, "GET /nodes/guard-0/pods", And(says(`200 {"kind":"PodList"`, `"name":"near"`), Not(ContainSubstring(`"far"`)))},
		{proxier, "GET /nodes/guard-0/pods", HavePrefix("200 ")},
		{admin, "GET /pods", says("404 ", "put /nodes/NAME before the path")},
		{admin, "GET /nodes/other/pods", says("404 ", "not served here")},
		{admin, "GET /configz", says("404 ", "does not serve")},
		{admin, "GET /containerLogs/guard/absent/app", HavePrefix("404 ")},
		{admin, "GET /containerLogs/guard/near/absent", HavePrefix("404 ")},
		{admin, logs + "?tailLines=-1", HavePrefix("400 ")},
		{admin, logs + "?tailLines=many", says("400 ", "whole number")},
		{admin, logs + "?sinceTime=noon", HavePrefix("400 ")},
		{admin, logs + "?stream=Stdout&tail=all&follow=false", Equal("200 hello\n")},
		{admin, logs + "?stream=Stderr", Equal("200 ")},
		{admin, logs + "?sinceSeconds=9223372036854775807", Equal("200 hello\n")},
		{admin, "POST /exec/guard/near/app?output=1", says("400 ", "no command")},
		{admin, "POST /exec/guard/near/app?command=true", HavePrefix("400 ")},
		{admin, "POST /exec/guard/near/another-uid/app?command=true&output=1", HavePrefix("404 ")},
		{admin, "POST" + exec, HavePrefix("400 ")},
	} {
		w.Expect(test.ask(test.request)).To(test.want, test.request)
	}

	t.Log("The API server's proxy reaches each node at its own address.")
	w.Expect(w.kubectl("", "get", "--raw", "/api/v1/nodes/guard-1/proxy/pods")).To(And(says(`"name":"far"`), Not(ContainSubstring(`"near"`))))
	w.Expect(w.kubectl("", "get", "--raw", "/api/v1/nodes/guard-1/proxy/runningpods/")).To(And(says(`"name":"far"`), Not(ContainSubstring(`"near"`))))
	w.Expect(w.kubectlFails("get", "--raw", "/api/v1/nodes/guard-1/proxy/nodes/guard-0/pods")).To(ContainSubstring("NotFound"))

	t.Log("A stopped node does not answer, and the process still does.")
	w.do("fault", "stop", "guard-0")
	w.Expect([]string{admin.ask(logs), admin.ask("GET /nodes/guard-0/healthz"), admin.ask("GET /nodes/guard-1/healthz"), plain.ask("GET /healthz")}).
		To(HaveExactElements(HaveSuffix("EOF"), HaveSuffix("EOF"), "200 ok", "200 ok\n"))
}

func TestWithKWOKsGrantsNobodyIsLetIn(t *testing.T) {
	w := newWorld(t, "unchecked")
	w.bareNode("unchecked", nil, nil)
	simulator := w.run("--manage-single-node=unchecked", w.userWith(kwokGrants()...))
	w.runPod("app", "unchecked", idling)
	w.Expect(w.kubectlFails("logs", "app")).To(says("lets nobody in", "not allowed to get configmaps extension-apiserver-authentication"))
	w.Expect(simulator.Output()).To(ContainSubstring("Refusing callers of the kubelet's API"))
}

// On loopback the local API server dials a node as any other would.
func TestNodesFollowTheirSimulatorsAddress(t *testing.T) {
	w := newWorld(t, "moved")
	mine := map[string]string{"for": "moved"}
	w.bareNode("moved-bare", mine, nil)
	w.createNode(&v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "moved-fixed", Labels: mine},
		Status:     v1.NodeStatus{Addresses: []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: "192.0.2.9"}, {Type: v1.NodeHostName, Address: "moved-fixed"}}},
	}, "autoscaler")
	address := func(node string) string {
		status := w.node(node).Status
		return fmt.Sprint(status.Addresses, status.DaemonEndpoints.KubeletEndpoint.Port)
	}
	first := w.run("--nodes=1", "--manage-nodes-with-label-selector=for=moved", "--node-ip=192.0.2.7")
	w.createPod("made", "moved-0", idling)
	w.runPod("adopted", "moved-bare", idling)
	w.awaitPod("made")
	for _, pod := range []string{"made", "adopted"} {
		w.Expect(w.kubectl("", "exec", pod, "--", "hostname")).To(Equal(pod + "\n"))
	}
	first.Kill()
	settled := map[string]*v1.Pod{"made": w.pod("made"), "adopted": w.pod("adopted")}

	// The test holds the port that the Nodes name, so that no other can take it, and passes its connections on.
	front := w.listen()
	port := front.Addr().(*net.TCPAddr).Port
	second := w.run("--nodes=1", "--manage-nodes-with-label-selector=for=moved", "--node-ip=127.0.0.1", fmt.Sprint("--node-port=", port), "--server-address=127.0.0.1:0")
	go forward(w.ctx, front, strings.TrimPrefix(w.anonymous(second).address, "https://"))

	for node, ip := range map[string]string{"moved-0": "127.0.0.1", "moved-bare": "127.0.0.1", "moved-fixed": "192.0.2.9"} {
		w.Eventually(address).WithArguments(node).Should(Equal(fmt.Sprintf("[{InternalIP %s} {Hostname %s}] %d", ip, node, port)))
	}
	for _, pod := range []string{"made", "adopted"} {
		w.Expect(w.logs(pod, v1.PodLogOptions{})).To(Equal("hello\n"))
		w.Expect(w.kubectl(pod, "exec", "-i", pod, "--", "cat")).To(Equal(pod))
	}
	// Of a pod's status only its node's address follows.
	for name, pod := range settled {
		pod.Status.HostIP = "127.0.0.1"
		pod.Status.HostIPs = []v1.HostIP{{IP: "127.0.0.1"}}
		w.Eventually(w.pod).WithArguments(name).Should(HaveField("Status", Equal(pod.Status)))
	}
}

func (w *world) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Expect(err).NotTo(HaveOccurred())
	w.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// forward cuts its connections when ctx ends.
func forward(ctx context.Context, from net.Listener, to string) {
	pass := func(a, b net.Conn) {
		context.AfterFunc(ctx, func() { _ = a.Close() })
		_, _ = io.Copy(a, b)
		_ = a.Close()
	}
	for client, err := from.Accept(); err == nil; client, err = from.Accept() {
		if server, err := net.Dial("tcp", to); err != nil {
			_ = client.Close()
		} else {
			go pass(client, server)
			go pass(server, client)
		}
	}
}
