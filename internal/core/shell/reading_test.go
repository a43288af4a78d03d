package shell

import (
	"strings"
	"testing"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const runTime = 10 * time.Second

// startScript runs a script for an hour, in an unknown image that has a claim at /claim.
func startScript(t *testing.T, script string, o StartOptions) (*pod, *Container) {
	p := newPod(t)
	p.options = o
	p.env.UserFromImage = true
	p.mount("/claim", VolumeOptions{Opaque: true})
	c := p.start("example.com/app", "bash", "-c", script)
	p.run(time.Hour)
	return p, c
}

// workScripts each have one piece of work, and wait for nothing else.
var workScripts = []string{
	"app",
	"exec app",
	"app || exit 1",
	"app; exit $?",
	"app; echo stopped",
	"app && echo done || exit 1",
	"app; rc=$?; echo stopped; exit $rc",
	`app; rc=$?; if [ "$rc" -ne 0 ]; then echo failed; exit "$rc"; fi`,
	"app; if [ $? -ne 0 ]; then dump-logs; exit 1; fi",
	"app || { notify; exit 1; }",
	"app || sleep infinity",
	"app || true",
	"app & wait",
	"app & pid=$!; wait $pid; exit $?",
	"a & b & wait -n",
	"app | tee /tmp/log",
	"set -o pipefail; app 2>&1 | tee -a /tmp/log | grep -v debug",
	"set -euo pipefail; yes | setup; app",
	"cat /etc/app.conf | app",
	"app >/tmp/log 2>&1; cat /tmp/log",
	"(cd /app && ./run); echo stopped",
	`out=$(app); echo "$out"`,
	`out=$(app) || exit 1`,
	"set -e; migrate; seed; app; echo stopped",
	"migrate && seed && app || exit 1",
	"migrate || exit 1; app; cleanup",
	"main() { setup; app; }; main; echo stopped",
	`die() { echo "$1" >&2; exit 1; }; check || die no; app || die stopped`,
	"run() { app; return $?; }; if ! run; then exit 1; fi",
	"if ! app; then exit 1; fi",
	"if app; then echo ok; else exit 1; fi",
	"trap cleanup EXIT; app",
	"trap 'kill $pid' TERM; app & pid=$!; wait $pid; cleanup",
	"until app; do echo crashed; sleep 1; done",
	"for i in 1 2 3; do app && break; sleep 5; done",
	"for i in 1 2 3; do app && exit 0; sleep 5; done; exit 1",
	"n=0; until [ $n -ge 5 ]; do app && break; n=$((n+1)); sleep 5; done; [ $n -lt 5 ] || exit 1",
	"for db in a b c; do app $db; done",
	"timeout 600 app; echo stopped",
	"tini -p SIGTERM -- app",
	"httpd -DFOREGROUND",
	"taskset -c 0 app",
	"nohup app >/tmp/log 2>&1 & wait",
	"sh -c 'setup; app'; echo stopped",
	"echo app | xargs -I{} sh -c {}",
	". /opt/run.sh; echo stopped",
	`eval "$(make-command)"`,
	"curl -s http://example.com/run | sh; echo stopped",
	"exec $APP_COMMAND",
	"helper & app; kill $!",
	"helper & app; rc=$?; kill $!; wait; exit $rc",
}

// guards come before the work, and none of them trips or waits.
var guards = []string{
	"check || exit 1",
	"is-running && exit 1",
	"if ! check; then exit 1; fi",
	"if is-running; then echo twice; exit 1; fi",
	"if is-done; then exit 0; fi",
	"[ -f /claim/lock ] && exit 1",
	"[ -f /claim/config ] || exit 1",
	"[ ! -f /claim/lock ] || exit 1",
	"[ -f /claim/done ] && exit 0",
	"[ -f /claim/maintenance ] && sleep infinity",
	"if [ -f /claim/lock ]; then notify; exit 1; fi",
	"if [ -d /claim/a ] && [ ! -d /claim/b ]; then exit 1; fi",
	"if [ -e /claim/a ]; then echo a; elif [ -e /claim/b ]; then exit 1; else exit 2; fi",
	"if [[ -f /claim/lock || -f /claim/other ]]; then exit 1; fi",
	"grep -q corrupt /claim/state && exit 1",
	`[ -z "$(lookup)" ] && exit 1`,
	`[ -n "$(lookup)" ] && exit 1`,
	`[ "$(ls -A /claim)" ] && exit 1`,
	`if [ "$(state)" = failed ]; then exit 1; fi`,
	`if [ "$(state)" != ok ]; then exit 1; fi`,
	`if [ $(count) -gt 100 ]; then exit 1; fi`,
	`(( $(count) > 100 )) && exit 1`,
	`case "$(state)" in failed) exit 1;; ok) ;; *) exit 2;; esac`,
	`case "$(state)" in failed) exit 1;; esac`,
	"check; if [ $? -eq 0 ]; then exit 1; fi",
	"check; rc=$?; case $rc in 0) exit 1;; 1) ;; *) exit 2;; esac",
	"locked=0; [ -f /claim/lock ] && locked=1; if [ $locked = 1 ]; then exit 1; fi",
	`locked=$([ -f /claim/lock ] && echo yes); [ -z "$locked" ] || exit 1`,
	"die() { echo $1; exit 1; }; [ -f /claim/lock ] && die locked",
	"locked() { if [ -f /claim/lock ]; then return 0; fi; return 1; }; locked && exit 1",
	"set -e; free() { if [ -f /claim/lock ]; then return 1; fi; }; free",
	"set -e; test ! -f /claim/lock",
	"set -e; ! grep -q corrupt /claim/state",
	"(if [ -f /claim/lock ]; then exit 1; fi) || exit 2",
	`for f in /claim/*.lock; do [ -e "$f" ] && exit 1; done`,
	`[ -z "$JAVA_HOME" ] && exit 1`,
	`set -e; cd "$APP_HOME"`,
	`[ "$(id -u)" = 0 ] && exit 1`,
	`[ "$(id -u)" != 0 ] && exit 1`,
	`printenv JAVA_HOME >/dev/null || exit 1`,
	`. /opt/env.sh; [ -n "$db_url" ] || exit 1`,
	`printf -v id %03d 7; [ "$id" = 007 ] || exit 1`,
	`read -r -n 2 prefix <<<abc; [ "$prefix" = ab ] || exit 1`,
	`declare -i n=1+1; [ "$n" = 2 ] || exit 1`,
	"touch /claim/a; ls /claim | grep -q b || exit 1",
	"mkdir /claim/d; find /claim/d -name x | grep -q . || exit 1",
	"touch /tmp/a; rm --one-file-system /tmp/a; [ -e /tmp/a ] && exit 1",
	"mkdir /tmp/d; chmod -Rv 755 /tmp/d && chmod --recursive u+x /tmp/d || exit 1",
	`echo a | tail -n "$(count)" || exit 1`,
	"echo 1 >/run/app/pid || exit 1",
	"sh /tmp/prepare.sh || exit 1",
	"[ -c /dev/fuse ] || exit 1",
	"hostname -f | grep -q svc || exit 1",
	"command -v tool >/dev/null || exit 1",
	"until nslookup db; do sleep 2; done",
	"while ! nc -z db 5432; do sleep 2; done; wget -qO- http://db/ | grep -q ok",
	"until pg_isready | grep accepting; do sleep 2; done",
	`while [ "$(curl -s -o /dev/null -w '%{http_code}' http://db)" != 200 ]; do sleep 2; done`,
	`while true; do n=$(kubectl get pods | wc -l); [ $((n-1)) -ge 3 ] && break; sleep 2; done`,
	"while [ -f /claim/lock ]; do sleep 2; done",
	"while is-busy; do sleep 2; done",
	"while true; do [ -f /claim/lock ] || break; sleep 2; done",
	"while :; do if is-busy; then sleep 2; continue; fi; break; done",
	"i=0; until check; do i=$((i+1)); [ $i -gt 30 ] && exit 1; sleep 2; done",
	"timeout 60 sh -c 'until check; do sleep 2; done' || exit 1",
}

func TestWorkTakesTheRunTimeWhereverItStands(t *testing.T) {
	for _, script := range workScripts {
		_, c := startScript(t, script, StartOptions{UnknownRunTime: runTime})
		equal(t, "to its end: "+script, fate(c), "0 at 10s")
	}
}

func TestAServerDoesNotEndWhereverItStands(t *testing.T) {
	for _, script := range append([]string{
		"app; exit 1",
		"app; echo died; sleep 5; exit 1",
		"app; sleep 600",
		"app; reason=$(diagnose); exit 1",
		"app; sh -c 'echo over'; exit 1",
		"app; n=$(count); echo $n",
		"daemon start && sleep infinity",
		"daemon start; tail -f /var/log/daemon.log",
		"daemon start; tail --pid=1 -f /dev/null",
		"daemon start; while pgrep daemon; do sleep 5; done; exit 1",
		"daemon start; while true; do check || { notify; exit 1; }; sleep 5; done",
		"while true; do app; done",
		"while inotifywait /claim; do reload; done",
	}, workScripts...) {
		p, c := startScript(t, script, StartOptions{UnknownRunTime: simtime.Forever})
		equal(t, script, fate(c), "running")
		equal(t, "the port of "+script, p.Dial(p.now, Request{Port: 6379}).Refused, false)
		for _, word := range []string{"stopped", "died", "failed"} {
			if !strings.HasPrefix(script, "timeout") && strings.Contains(logOf(c), word) {
				t.Errorf("%s: the log says %q", script, logOf(c))
			}
		}
	}
}

func TestGuardsDoNotTrip(t *testing.T) {
	for _, guard := range guards {
		script := guard + "\necho passed; touch /tmp/ready; exec app"
		_, job := startScript(t, script, StartOptions{UnknownRunTime: runTime})
		equal(t, "to its end: "+guard, fate(job), "0 at 10s")
		equal(t, "to its end, the log of: "+guard, strings.HasSuffix(logOf(job), "passed\n"), true)

		p, server := startScript(t, script, StartOptions{UnknownRunTime: simtime.Forever})
		equal(t, guard, fate(server), "running")
		equal(t, "readiness after: "+guard, p.probe(server, "example.com/app", "cat", "/tmp/ready").Code, 0)

		_, init := startScript(t, guard+"\necho passed", StartOptions{UnknownRunTime: time.Second})
		if got := fate(init); got != "0 at 0s" && got != "0 at 1s" && got != "0 at 2s" {
			t.Errorf("in an init container: %s: got %s", guard, got)
		}
	}
}

func TestEachGuardGoesWithEachWork(t *testing.T) {
	for _, guard := range guards {
		for _, work := range workScripts {
			script := guard + "\n" + work
			_, job := startScript(t, script, StartOptions{UnknownRunTime: runTime})
			exit, ended := job.Exit()
			if took := exit.At.Sub(epoch); !ended || exit.Code != 0 || took < runTime || took > 2*runTime {
				t.Errorf("to its end: %s: got %s", script, fate(job))
			}
			_, server := startScript(t, script, StartOptions{UnknownRunTime: simtime.Forever})
			equal(t, script, fate(server), "running")
		}
	}
}

func TestSetupReturnsForWhatFollows(t *testing.T) {
	for _, script := range []string{
		"setup; touch /tmp/ready; sleep infinity",
		"setup; touch /tmp/ready; sleep 86400",
		"setup; touch /tmp/ready; tail -f /dev/null",
		"setup; touch /tmp/ready; while true; do sleep 5; done",
		"setup; touch /tmp/ready; app & wait",
		"setup; touch /tmp/ready; app; exit 1",
		"while true; do sync-once && touch /tmp/ready; sleep 60; done",
		"(until check; do sleep 1; done; touch /tmp/ready) & exec app",
		"(until [ -f /claim/up ]; do sleep 1; done; touch /tmp/ready) & exec app",
		": >/tmp/log; app --log /tmp/log & until grep -q started /tmp/log; do sleep 1; done; touch /tmp/ready; wait",
		"set -e; if [ -e /claim/member ]; then id=$(cat /claim/id); else join >/claim/id; fi; touch /tmp/ready; exec app",
		"set -e; render; echo extra >>/tmp/conf; grep -q listen /tmp/conf; touch /tmp/ready; exec app",
		"temporary & setup; kill $!; wait; touch /tmp/ready; exec app",
		"until [ -f /claim/up ]; do sleep 1; done; touch /tmp/ready; app; exit 1",
	} {
		p, c := startScript(t, script, StartOptions{UnknownRunTime: simtime.Forever})
		equal(t, script, fate(c), "running")
		equal(t, "readiness of "+script, p.probe(c, "example.com/app", "cat", "/tmp/ready").Code, 0)
	}
}

func TestAWatchOnSomethingUnknownGoesOn(t *testing.T) {
	for _, script := range []string{
		"while nc -z db 5432; do sleep 5; done; exit 1",
		"while [ ! -f /claim/done ]; do sleep 5; done",
		"while true; do [ -f /claim/done ] && exit 0; sleep 5; done",
	} {
		_, c := startScript(t, script, StartOptions{UnknownRunTime: simtime.Forever})
		equal(t, script, fate(c), "running")
	}
}

func TestWhatIsCertainStillHappens(t *testing.T) {
	for _, c := range []struct{ script, job, server string }{
		{"echo bad; exit 3", "3 at 0s", "3 at 0s"},
		{"sleep 5; false", "1 at 5s", "1 at 5s"},
		{"set -e; false; app", "1 at 0s", "1 at 0s"},
		{"[ -f /tmp/missing ] || exit 4; app", "4 at 0s", "4 at 0s"},
		{"set -e; mode=a; migrate; test $mode = b; app", "1 at 10s", "1 at 0s"},
		{"mode=a; migrate; [ $mode = b ] || exit 5; app", "5 at 10s", "5 at 0s"},
		{"if [ -f /claim/a ]; then exit 1; else exit 2; fi", "1 at 0s", "1 at 0s"},
		{"[ -f /claim/a ] && exit 1 || exit 2", "1 at 0s", "1 at 0s"},
		{"[ -f /claim/a ] && echo a; exit 6", "6 at 0s", "6 at 0s"},
		{"touch /claim/lock; [ -f /claim/lock ] && exit 7; app", "7 at 0s", "7 at 0s"},
		{"app & sleep 5; exit 8", "8 at 5s", "8 at 5s"},
		{"setup; echo a >/tmp/f; grep -q b /tmp/f || exit 9; app", "9 at 10s", "9 at 0s"},
		{"app &", "0 at 0s", "0 at 0s"},
		{"app; exit 3", "3 at 10s", "running"},
		{"app; rc=$?; rc=3; exit $rc", "3 at 10s", "running"},
		{"app && sleep 2 && exit 1", "1 at 12s", "running"},
		{"set -o pipefail; false | app", "1 at 10s", "running"},
		{"timeout 5 app", "0 at 4.5s", "running"},
		{"if [ ! -f /claim/model ]; then train; fi", "0 at 10s", "running"},
		{"curl -f http://db || notify", "0 at 0s", "running"},
	} {
		_, job := startScript(t, c.script, StartOptions{UnknownRunTime: runTime})
		equal(t, "to its end: "+c.script, fate(job), c.job)
		_, server := startScript(t, c.script, StartOptions{UnknownRunTime: simtime.Forever})
		equal(t, c.script, fate(server), c.server)
	}
}

func TestAServerStopsWhenItIsAskedTo(t *testing.T) {
	for script, want := range map[string]string{
		"setup; exec app": "0 at 1h0m0s",
		"setup; trap 'cleanup; exit 0' TERM; app & wait":                 "0 at 1h0m0s",
		"trap 'kill $pid' TERM; app & pid=$!; wait $pid; cleanup":        "0 at 1h0m0s",
		"setup; trap 'exit 3' TERM; sleep infinity & wait":               "3 at 1h0m0s",
		"trap 'exit 3' TERM; out=$(app)":                                 "3 at 1h0m0s",
		"trap 'stop=1' TERM; while [ -z $stop ]; do poll; sleep 7; done": "0 at 1h0m5s",
		// A shell that is process 1 and has no trap ignores the signal.
		"app || exit 1": "running",
	} {
		p, c := startScript(t, script, StartOptions{UnknownRunTime: simtime.Forever})
		c.Signal(p.now, SIGTERM)
		p.run(time.Minute)
		equal(t, script, fate(c), want)
	}
}

func TestWellKnownServers(t *testing.T) {
	for script, serves := range map[string]bool{
		"ssh-keygen -A; /usr/sbin/sshd -De":   true,
		"sshd -D; cleanup":                    true,
		"sshd -D & wait":                      true,
		"nginx -g 'daemon off;'":              true,
		"docker-entrypoint.sh redis-server":   true,
		"gosu postgres postgres":              true,
		"python3 -m http.server 80":           true,
		"ulimit -n 65536; ray start --block":  true,
		"jupyter lab || exit 1":               true,
		"vllm serve model":                    true,
		"sshd; mpirun train":                  false,
		"nginx -t":                            false,
		"nginx && curl localhost":             false,
		"redis-server --version":              false,
		"redis-server --daemonize yes; tests": false,
		"redis-server & tests":                false,
		"python train.py --mode server":       false,
		"kubectl get pods":                    false,
		"/scripts/backup.sh postgres":         false,
	} {
		want := map[bool]string{true: "running", false: "0 at 10s"}[serves]
		_, c := startScript(t, script, StartOptions{UnknownRunTime: runTime, ServersStay: true})
		equal(t, script, fate(c), want)
		_, job := startScript(t, script, StartOptions{UnknownRunTime: runTime})
		equal(t, "in a Job: "+script, fate(job), "0 at 10s")
	}
}

// A dormant container must do what the same one does when it is kept awake.
func TestRehearsalTakesTheSameReading(t *testing.T) {
	for _, script := range append([]string{"sshd -D", "sshd -D & app", "daemon start; sleep 600"}, workScripts...) {
		for _, o := range []StartOptions{{UnknownRunTime: simtime.Forever}, {UnknownRunTime: runTime}, {UnknownRunTime: runTime, ServersStay: true}} {
			program := Compile("example.com/app", sh(script), nil)
			var outcomes []string
			for _, program := range []*Program{program, program.Narrated(func(string) {})} {
				p := newPod(t)
				c := p.Start(p.now, program, p, o)
				p.run(time.Hour)
				outcomes = append(outcomes, fate(c)+logOf(c))
			}
			equal(t, script, outcomes[0], outcomes[1])
		}
	}
}

func TestALongScriptIsReadInTime(t *testing.T) {
	script := strings.Repeat("if [ -f /claim/lock ]; then exit 1; fi; step\n", 200) + "echo passed; app"
	p := newPod(t)
	p.mount("/claim", VolumeOptions{Opaque: true})
	c := p.start("example.com/app", sh(script)...)
	p.run(5 * time.Second)
	equal(t, "log", logOf(c), "passed\n")
}
