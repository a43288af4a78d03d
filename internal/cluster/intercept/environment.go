package intercept

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// RootVariable names, for the process, the folder in which each volume lies at its mount path.
const RootVariable = "KUBELETSIM_ROOT"

func (s *Session) readEnvironment(ctx context.Context, scope *podenv.Scope, container *podspec.Container) error {
	err := s.read(ctx, scope, container.EnvRefs)
	if err != nil {
		return err
	}
	s.env, err = scope.Env(container)
	if err != nil {
		return fmt.Errorf("the container's variables cannot be set: %w; create what they lack", err)
	}
	err = scope.CheckSubPaths(container, s.env)
	if err != nil {
		return err
	}
	for _, arg := range container.Args {
		expanded, fits := podspec.Expand(arg, s.env, podspec.MaxWord)
		if !fits {
			return fmt.Errorf("an argument of container %s is too long", container.Name)
		}
		s.args = append(s.args, expanded)
	}
	return nil
}

// environment lays the container's variables over the user's own. Of two with one name, the later counts.
func (s *Session) environment(host []string) []string {
	// These would lead to another cluster than this one.
	env := slices.DeleteFunc(host, func(entry string) bool {
		return strings.HasPrefix(entry, "KUBERNETES_SERVICE_") || strings.HasPrefix(entry, "KUBERNETES_MASTER=")
	})
	var withheld []string
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		if steersTheHost(name, s.env[name]) {
			withheld = append(withheld, name)
			continue
		}
		env = append(env, name+"="+s.relocate(s.env[name]))
	}
	if len(withheld) > 0 {
		s.Note("these variables of the pod are left out, since they could steer your machine: %s; to set one, begin the command with \"env NAME=VALUE\"", strings.Join(withheld, ", "))
	}
	// controller-runtime looks for its certificates in the folder for temporary files.
	return append(env, "KUBECONFIG="+s.kubeconfigFile(), "TMPDIR="+s.onHost("/tmp"), RootVariable+"="+s.onHost("/"))
}

var (
	plainName = regexp.MustCompile(`^[\w.-]+$`)
	// goRuntime only tunes a Go program that already runs.
	goRuntime = regexp.MustCompile(`^GO(MAXPROCS|MEMLIMIT|GC|TRACEBACK|DEBUG)$`)
	// steering has the names by which loaders, shells, interpreters and build tools are told what to run, where to write or whom to call.
	steering = regexp.MustCompile(`(?i)^(` + strings.Join([]string{
		// Search paths, the loader and the C library.
		`[A-Z]*PATH|.*LIBRARY_PATH|.*_INCLUDE_PATH|PKG_CONFIG.*|_?LD_.*|DYLD_.*|GCONV_.*|GLIBC_.*|MALLOC_.*|HOSTALIASES|LOCALDOMAIN|RES_OPTIONS|TZDIR|TERMINFO.*|.*SAN_OPTIONS`,
		`OPENSSL_.*|SSLKEYLOGFILE|KRB5.*`,
		// The user's folders, and the programs that others start for them.
		`HOME|PWD|OLDPWD|TMPDIR|TMP|TEMP|XDG_.*|DBUS_.*|DISPLAY|.*EDITOR|VISUAL|.*PAGER|BROWSER|LESS.*|.*ASKPASS|SSH_.*|SUDO_.*|GIT_(CONFIG|SSH|EXEC|EXTERNAL|DIR|WORK|TEMPLATE|TRACE|PROXY|ALLOW|INDEX|OBJECT|COMMON).*`,
		// Shells.
		`SHELL|SHELLOPTS|BASH.*|ZDOTDIR|IFS|PS[0-4]|PROMPT.*|HISTFILE|INPUTRC|GLOBIGNORE`,
		// Interpreters and their tools.
		`_?PYTHON.*|PYENV_.*|PIP_.*|UV_.*|VIRTUAL_ENV|CONDA.*|PERL.*|RUBY.*|GEM_.*|BUNDLE_(GEMFILE|PATH|APP_CONFIG|USER_.*)|LUA_.*|PHPRC|PHP_INI_.*`,
		`NODE_(OPTIONS|PATH|REPL_.*|V8_.*|COMPILE_CACHE|REDIRECT_WARNINGS)|NPM_CONFIG_.*|YARN_.*|BUN_.*|DENO_.*|ASDF_.*|MISE_.*|ANSIBLE_.*`,
		`_?JAVA.*|JDK_.*|JVM_.*|MAVEN_.*|GRADLE_.*|DOTNET_.*|CORECLR_.*|COMPLUS_.*|ERL_.*`,
		// Build tools. Those of Go have no underscore.
		`GO[A-Z0-9]+|GO_EXTLINK_ENABLED|CGO_.*|GCC.*|CC|CXX|AR|FC|[A-Z]*FLAGS|MAKE[A-Z]*|COMPILER_PATH|CARGO.*|RUSTC.*|RUSTUP_.*|RUSTDOC.*`,
		// Where requests go.
		`(HTTPS?|ALL|FTP|NO)_PROXY|KUBECONFIG|KUBERC|KUBECACHEDIR|KUBECTL_.*|KUBERNETES_(SERVICE_|PORT|MASTER).*|KUBELETSIM_.*|HELM_(PLUGINS|.*_HOME)|DOCKER_(HOST|CONFIG|CONTEXT)|CURL_HOME|WGETRC`,
	}, "|") + `)$`)
)

// steersTheHost reports whether a pod's variable must be kept from the process.
func steersTheHost(name, value string) bool {
	switch {
	case !plainName.MatchString(name), strings.ContainsRune(value, 0):
		return true
	case name == "ENV":
		// Programs take it for the name of a stage, and shells for a file to run.
		return !plainName.MatchString(value)
	}
	return steering.MatchString(name) && !goRuntime.MatchString(name)
}
