package intercept

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestWhichVariablesReachTheProcess(t *testing.T) {
	g := NewWithT(t)
	for _, name := range strings.Fields(`PATH HOME TMPDIR LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES GCONV_PATH BASH_ENV BASH_FUNC_ls%% PS4
		PYTHONPATH PYTHONSTARTUP NODE_OPTIONS JAVA_TOOL_OPTIONS _JAVA_OPTIONS PERL5OPT RUBYOPT GOFLAGS GOTOOLCHAIN GOCACHEPROG CGO_CFLAGS CC
		MAKEFLAGS MAKEFILES RUSTC_WRAPPER GIT_SSH_COMMAND GIT_CONFIG_COUNT KUBE_EDITOR XDG_CACHE_HOME SSLKEYLOGFILE https_proxy KUBECONFIG
		KUBERNETES_SERVICE_HOST KUBELETSIM_ROOT`) {
		g.Expect(steersTheHost(name, "x")).To(BeTrue(), name)
	}
	for _, name := range strings.Fields(`POD_NAMESPACE WATCH_NAMESPACE CONFIG_PATH CERT_DIR NODE_NAME NODE_ENV GOMAXPROCS GOMEMLIMIT GOOGLE_CLOUD_PROJECT
		KUBERNETES_CLUSTER_DOMAIN FEATURE_FLAGS GIT_COMMIT LDAP_URL ENV log.level`) {
		g.Expect(steersTheHost(name, "x")).To(BeFalse(), name)
	}
	g.Expect(steersTheHost("ENV", "/scripts/rc")).To(BeTrue())
	g.Expect(steersTheHost("BINARY", "a\x00b")).To(BeTrue())
}

func TestPathsMoveIntoTheFolder(t *testing.T) {
	s := &Session{Config: Config{Dir: "/private"}, mounts: []*mount{{path: "/"}, {path: "/certs"}, {path: "/etc/app/config.yaml"}}}
	for value, want := range map[string]string{
		"/certs":                        "/private/root/certs",
		"/certs/":                       "/private/root/certs/",
		"/../../certs/tls.key":          "/private/root/certs/tls.key",
		"--config=/etc/app/config.yaml": "--config=/private/root/etc/app/config.yaml",
		"--config-dir=/etc/app":         "--config-dir=/private/root/etc/app",
		"/certs2":                       "/certs2",
		"/metrics":                      "/metrics",
		"/":                             "/",
		"certs":                         "certs",
		"https://example.com/certs":     "https://example.com/certs",
	} {
		NewWithT(t).Expect(s.relocate(value)).To(Equal(want))
	}
}
