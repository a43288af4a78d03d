package survival

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// These scenes have what stands before the API server in many companies: logins, gateways and policies.

// command starts one against the scene's kubeconfig.
func (s *scene) command(args ...string) *testcluster.Process {
	return testcluster.Kubeletsim(s.t, append(args, "--kubeconfig", s.kubeconfig)...)
}

// eachCommand starts each one that talks to a cluster, but for run. None changes the scene's nodes.
func (s *scene) eachCommand() map[string]*testcluster.Process {
	return map[string]*testcluster.Process{
		"status": s.command("status"),
		"doctor": s.command("doctor"),
		"fault":  s.command("fault", "heal", s.node(0)),
		"delete": s.command("delete", "--group", "no-such-group"),
	}
}

// usePlugin makes a script the only source of credentials.
func (s *scene) usePlugin(script string) {
	config := rest.AnonymousClientConfig(s.cluster.RESTConfig())
	config.ExecProvider = &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: "sh", Args: []string{"-c", script},
	}
	s.writeKubeconfig(config)
}

// slowLogin outlasts the timeout of the first request.
func slowLogin(s *scene) {
	s.trustAccounts()
	runs := s.kubeconfig + ".runs"
	s.usePlugin(fmt.Sprintf(`echo >> '%s'; sleep 11; echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}'`, runs, s.token("user")))
	s.begin()
	s.Expect(s.simulator.Output()).To(ContainSubstring("Waiting for the kubeconfig's credential plugin"))
	s.Expect(os.ReadFile(runs)).To(HaveLen(1), "one login for all connections")

	commands := s.eachCommand()
	for name, want := range map[string]string{"status": s.name, "doctor": "simulated", "fault": s.node(0), "delete": "there is no group"} {
		commands[name].Wait(patience)
		s.Expect(commands[name].Output()).To(ContainSubstring(want), name)
	}
}

func failingLogin(s *scene) {
	s.usePlugin("echo the session has ended >&2; exit 3")
	commands := s.eachCommand()
	commands["run"] = s.command("run", "--group", s.name, "--nodes=1")
	for name, p := range commands {
		s.Expect(p.Wait(patience)).To(Equal(1), name)
		s.Expect(p.Output()).To(SatisfyAll(
			ContainSubstring("the session has ended"), MatchRegexp("credential plugin failed.*sh failed with exit code 3"), Not(ContainSubstring("cannot reach")),
		), name)
	}
}

// expiredPages has lists of several pages, of which only the first is ever given.
func expiredPages(s *scene) {
	s.begin()
	s.simulator.Kill()
	before := s.versions("old")
	expire := Status(apierrors.NewResourceExpired("the provided continue parameter is too old"))
	s.proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		query := r.URL.Query()
		if query.Has("continue") {
			expire(w, r, server)
			return
		}
		if query.Has("limit") {
			query.Set("limit", "1")
			r.URL.RawQuery = query.Encode()
		}
		server.ServeHTTP(w, r)
	})
	s.change()
	s.launch()
	s.awaitPods()
	s.Expect(s.versions("old")).To(Equal(before))
	s.Expect(s.simulator.Output()).To(ContainSubstring("continue token has expired"))

	status := s.command("status")
	s.Expect(status.Wait(patience)).To(BeZero())
	s.Expect(status.Stdout()).To(MatchRegexp(`(?m)^%s +2/2 .* 8/8 `, s.name))
}

// redirected has a second proxy in front, which passes nothing on by itself.
func redirected(status int) func(*scene) {
	return func(s *scene) {
		front, err := startProxy(s.cluster.RESTConfig())
		s.Expect(err).To(Succeed())
		defer front.Close()
		back := s.proxy.RESTConfig().Host
		front.Set(Redirect(status, back))
		var leaked atomic.Bool
		s.proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Header.Get("Authorization") != "" {
				leaked.Store(true)
			}
			server.ServeHTTP(w, r)
		})
		config := front.RESTConfig()
		config.Host = withPassword(config.Host)
		s.writeKubeconfig(config)

		s.begin()
		began := time.Now()
		s.change()
		s.converge(began)
		s.Eventually(func() (*v1.EventList, error) {
			return s.cluster.Client.CoreV1().Events(s.name).List(s.t.Context(), metav1.ListOptions{})
		}).Should(HaveField("Items", Not(BeEmpty())))
		s.Expect(leaked.Load()).To(BeFalse(), "the first server's password has reached the second")

		// net/http would follow this with a GET, whose success is not that of the write.
		front.Set(Redirect(http.StatusFound, back))
		s.create("later", 1)
		s.simulator.WaitForOutput("status 302 turns a", patience)
	}
}

// warned has a warning with each write, and another with the statuses alone, which take the raw path.
func warned(s *scene) {
	s.proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		w.Header().Add("Warning", `299 - "this cluster closes on Friday"`)
		if strings.Contains(r.URL.Path, "/pods/") {
			w.Header().Add("Warning", "299 - \"turn \u202eback\"")
		}
		server.ServeHTTP(w, r)
	})
	s.begin()
	log := s.simulator.Output()
	s.Expect(strings.Count(log, "closes on Friday")).To(Equal(1))
	s.Expect(strings.Count(log, "u202eback")).To(Equal(1))
	s.Expect(log).NotTo(ContainSubstring("\u202e"))

	status := s.command("status")
	s.Expect(status.Wait(patience)).To(BeZero())
	s.Expect(strings.Count(status.Output(), "closes on Friday")).To(Equal(1))
	s.Expect(status.Stdout()).NotTo(ContainSubstring("closes on Friday"))
}

const password = "hunter2"

func withPassword(server string) string {
	return strings.Replace(server, "//", "//me:"+password+"@", 1)
}

// passwordInTheAddress has a gateway that wants the password, and later one that fails.
func passwordInTheAddress(s *scene) {
	s.proxy.Set(Page(http.StatusUnauthorized).If(func(r *http.Request) bool {
		_, given, _ := r.BasicAuth()
		return given != password
	}))
	config := s.proxy.RESTConfig()
	config.Host = withPassword(config.Host)
	// At this level client-go logs each request.
	s.begin("--master", config.Host, "-v=9")
	s.Expect(s.simulator.Output()).To(ContainSubstring("/selfsubjectaccessreviews"))
	s.proxy.Set(LoseReply().If(notWatch))
	s.change()
	s.simulator.WaitForOutput("is not answering", patience)
	s.Expect(s.simulator.Output()).NotTo(ContainSubstring(password))
	s.simulator.Kill()

	s.proxy.Set(Page(http.StatusBadGateway))
	for _, host := range []string{config.Host, strings.Replace(config.Host, "@", "/%@", 1)} {
		config.Host = host
		s.writeKubeconfig(config)
		for name, p := range s.eachCommand() {
			s.Expect(p.Wait(patience)).To(Equal(1), name)
			s.Expect(p.Output()).To(SatisfyAll(ContainSubstring("127.0.0.1"), Not(ContainSubstring(password))), name)
		}
	}
}
