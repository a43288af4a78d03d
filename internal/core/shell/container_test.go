package shell

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// TestProcessOne sends SIGTERM at 10.5 s, and looks 100 s later.
func TestProcessOne(t *testing.T) {
	for _, c := range []struct {
		image   string
		command []string
		want    string
	}{
		{"registry.k8s.io/pause:3.10", nil, "0 at 10.5s"},
		{"busybox", nil, "0 at 0s"},
		{"busybox", []string{"sleep", "4"}, "0 at 4s"},
		{"busybox", []string{"sleep", "600"}, "running"},
		{"busybox", []string{"tail", "-f", "/dev/null"}, "running"},
		{"busybox", []string{"timeout", "2", "sleep", "5"}, "0 at 5s"},
		{"busybox", []string{"/no/such/program"}, "128 at 0s"},
		{"busybox", sh("nosuch"), "127 at 0s"},
		{"busybox", sh("sleep 4; echo -n oops > /dev/termination-log; exit 42"), "42 at 4s oops"},
		{"busybox", sh("sleep 1; kill -9 1; kill 1; sleep 1; exit 3"), "3 at 2s"},
		{"busybox", sh("while true; do sleep 1; done"), "running"},
		{"busybox", sh("trap exit TERM; while true; do sleep 1; done"), "0 at 11s"},
		{"busybox", sh("trap 'sleep 4; exit 3' TERM; while true; do sleep 1; done"), "3 at 15s"},
		{"busybox", sh("trap 'exit 3' TERM; while sleep 4; do sleep 3; done"), "3 at 11s"},
		{"busybox", sh("trap 'exit 3' TERM; while :; do :; done"), "3 at 10.5s"},
		{"busybox", sh("trap 'exit 3' TERM; while :; do i=$((i+1)); done"), "3 at 10.5s"},
		{"busybox", sh("trap 'exit 3' TERM; while :; do sleep 7 & wait $!; done"), "3 at 10.5s"},
		{"busybox", sh("trap 'exit 3' TERM; sleep 30"), "3 at 30s"},
		{"busybox", sh("trap 'sleep 4; exit 0' TERM; sleep 600 & wait"), "0 at 14.5s"},
		{"busybox", sh("trap : TERM; sleep 600 & wait"), "143 at 10.5s"},
		{"busybox", sh("trap 'stop=1' TERM; while [ -z $stop ]; do sleep 2; done; exit 9"), "9 at 12s"},
		{"busybox", sh("(sleep 2; echo late >/dev/termination-log) & sleep 1"), "0 at 1s"},
		{"agnhost", nil, `2 at 10.5s exiting because of signal "terminated"`},
		{"agnhost", []string{"/agnhost", "liveness"}, "2 at 10.5s"},
		{"agnhost", []string{"/agnhost", "netexec", "--delay-shutdown", "5"}, "0 at 15.5s"},
		{"agnhost", []string{"/agnhost", "serve-hostname"}, "0 at 1m10.5s"},
		{"agnhost", sh("sleep 1; /agnhost netexec"), "0 at 10.5s"},
		{"agnhost", sh("/agnhost netexec\n"), "running"},
		{"app", sh("server\n"), "0 at 10.5s"},
		{"agnhost", sh("/agnhost netexec; true"), "running"},
		{"agnhost", sh("trap 'kill $!; wait $!; exit $?' TERM; /agnhost liveness & wait"), "143 at 10.5s"},
		{"nginx", nil, "0 at 10.5s"},
		{"app", []string{"/app/server", "--flag"}, "0 at 10.5s"},
		{"app", []string{"/entrypoint.sh"}, "0 at 10.5s"},
		{"app", []string{"tini", "--", "sleep", "600"}, "143 at 10.5s"},
		{"app", []string{"timeout", "2", "sleep", "5"}, "124 at 2s"},
		{"app", sh("set -e; migrate; exec server"), "0 at 10.5s"},
		{"app", sh("migrate && server"), "0 at 10.5s"},
		{"app", sh("server || exit 1"), "running"},
		{"app", sh("trap 'kill $!; wait' TERM; server & wait; exit 5"), "5 at 10.5s"},
		{"app", []string{"bash", "-c", "for i in {1..3}; do sleep 1; done; for ((i=0;i<2;i++)); do sleep 1; done; exit $SECONDS"}, "5 at 5s"},
	} {
		p := newPod(t)
		container := p.start(c.image, c.command...)
		p.run(10500 * time.Millisecond)
		container.Signal(p.now, SIGTERM)
		p.run(100 * time.Second)
		equal(t, fmt.Sprint(c.image, c.command), fate(container), c.want)
		if container.Signal(p.now, SIGKILL); c.want == "running" {
			equal(t, "after SIGKILL", fate(container), "137 at 1m50.5s")
		}
		equal(t, "deadline after the exit", p.Deadline(), simtime.Never)
	}
}

var idlers = []struct {
	name, image string
	command     []string
}{
	{"pause", "pause", nil},
	{"unknown", "nginx", nil},
	{"unknown-script", "app", sh("echo starting; exec /app/server")},
	{"netexec", "agnhost", []string{"/agnhost", "netexec"}},
	{"sleep", "busybox", []string{"sleep", "86400"}},
	{"tail", "busybox", []string{"tail", "-f", "/dev/null"}},
	{"loop", "busybox", sh("trap exit TERM; while true; do sleep 1; done")},
	{"wait", "busybox", sh("trap 'sleep 4; exit 0' TERM; sleep 86400 & wait")},
}

func TestIdleContainersAreDormant(t *testing.T) {
	for _, c := range idlers {
		p := newPod(t)
		container := p.start(c.image, c.command...)
		p.run(time.Hour)
		version := p.Version()
		equal(t, c.name+" probe", p.probe(container, c.image, "true"), ExecResult{Steady: true})
		p.Dial(p.now, Request{Protocol: HTTP, Port: 8080, Path: "/healthz"})
		equal(t, c.name+" version", p.Version(), version)
		equal(t, c.name+" ticks", p.ticks, 0)
		equal(t, c.name+" calls of Describe", p.described, 0)
		equal(t, c.name+" machine", container.machine, nil)
		for range 2 {
			p.probe(container, c.image, "cat", "/etc/hostname")
		}
		equal(t, c.name+" calls of Describe after probes that need it", p.described, 1)
	}
}

// An idle loop must answer a signal just when the same loop, ticking, does.
func TestIdleLoopsMatchTickingOnes(t *testing.T) {
	for seed := range uint64(200) {
		key := draw.Key(seed)
		body := ""
		for i := range 1 + key.Below(3) {
			body += fmt.Sprintf("sleep %d.%d", key.N(uint64(i)).Below(5), 1+key.Of("tenths").Below(9))
			body += []string{"; ", " & wait $!; "}[key.Of("form").N(uint64(i)).Below(2)]
		}
		var fates []string
		for _, extra := range []string{"", "x=1; "} {
			p := newPod(t)
			c := p.start("busybox", sh("trap 'sleep 1; exit' TERM; while true; do "+body+extra+"done")...)
			p.run(key.Of("signal").Between(0, time.Minute))
			if waits := strings.Count(body, "wait"); extra == "" && (waits == 0 || waits == strings.Count(body, "sleep")) {
				equal(t, "ticks of "+body, p.ticks, 0)
			}
			c.Signal(p.now, SIGTERM)
			p.run(time.Minute)
			fates = append(fates, fate(c))
		}
		equal(t, body, fates[0], fates[1])
	}
}

func TestExecProbes(t *testing.T) {
	for _, c := range []struct {
		image, main, probe string
		want               ExecResult
	}{
		{"busybox", "sleep 600", "cat /tmp/up", ExecResult{Code: 1, Stderr: "cat: can't open '/tmp/up': No such file or directory\n", Steady: true}},
		{"busybox", "touch /tmp/up; sleep 600", "cat /tmp/up", ExecResult{Steady: true}},
		{"busybox", "sleep 600", "touch /tmp/x", ExecResult{}},
		{"busybox", "sleep 600", "date +%Y", ExecResult{Stdout: "2027\n"}},
		{"busybox", "sleep 600", "pidof sleep", ExecResult{Stdout: "1\n"}},
		{"busybox", "sleep 600", "echo $POD $(hostname) $(id -u)", ExecResult{Stdout: "p p 0\n", Steady: true}},
		{"busybox", "httpd -p 81 -h /etc; sleep 600", "wget -qO- localhost:81/hostname", ExecResult{Stdout: "p\n", Steady: true}},
		{"busybox", "sleep 600", "nc -z 10.0.0.2 81", ExecResult{Code: 1, Steady: true}},
		{"app", "server", "cat /tmp/ready", ExecResult{Steady: true}},
		{"app", "server", "test -f /var/run/x.pid && kill -0 $(cat /var/run/x.pid)", ExecResult{Steady: true}},
		{"app", "server", "if [ -f /tmp/drain ]; then exit 1; fi", ExecResult{Steady: true}},
		{"app", "server", "test ! -f /tmp/drain", ExecResult{Steady: true}},
		{"app", "server", `[ "$(redis-cli ping)" = PONG ]`, ExecResult{Steady: true}},
		{"app", "server", "curl -fs localhost:9/x | grep -q ok && pgrep worker", ExecResult{Steady: true}},
		{"app", "server", "false", ExecResult{Code: 1, Steady: true}},
		{"app", "server", "check; exit 1", ExecResult{Code: 1, Steady: true}},
		{"app", "sleep 600", "test -f /tmp/ready", ExecResult{Code: 1, Steady: true}},
		{"app", "sleep 600", "test -f /etc/app.conf", ExecResult{Steady: true}},
		{"app", "setup; sleep 60; touch /ready; server", "test -f /ready", ExecResult{Code: 1, Steady: true}},
		{"app", "touch /tmp/ok; work; rm /tmp/ok; server", "test -f /tmp/ok", ExecResult{Code: 1, Steady: true}},
		{"app", "rm -f /tmp/ok; server", "test -f /tmp/ok", ExecResult{Steady: true}},
	} {
		p := newPod(t)
		container := p.start(c.image, sh(c.main)...)
		p.run(time.Second)
		equal(t, c.main+" <- "+c.probe, p.probe(container, c.image, sh(c.probe)...), c.want)
	}
}

func TestExecLifetime(t *testing.T) {
	p := newPod(t)
	c := p.start("busybox", "sleep", "10")
	exec := func(command ...string) *Exec { return c.Exec(p.now, Compile("busybox", command, nil)) }
	short, killed, long := exec("sleep", "2"), exec(sh("sleep 5; true")...), exec("sleep", "60")
	p.run(time.Second)
	killed.Kill(p.now)
	_, done := short.Result()
	equal(t, "ended early", done, false)
	p.run(2 * time.Second)
	equal(t, "missing", p.probe(c, "busybox", "nosuch").StartError, `exec: "nosuch": executable file not found in $PATH`)
	p.run(time.Minute)
	for e, want := range map[*Exec]ExecResult{short: {}, killed: {Code: 137}, long: {Code: 137}} {
		got, done := e.Result()
		equal(t, "ended", done, true)
		equal(t, "result", got, want)
	}
	equal(t, "after the exit", p.probe(c, "busybox", "true").StartError, "container is in CONTAINER_EXITED state")
}

func TestHookSignalsTheServer(t *testing.T) {
	p := newPod(t)
	c := p.start("busybox", sh("trap 'exit 7' USR1; while true; do sleep 2; done")...)
	p.run(3 * time.Second)
	p.probe(c, "busybox", "kill", "-USR1", "1")
	p.run(time.Minute)
	equal(t, "fate", fate(c), "7 at 4s")
}

func TestVolumes(t *testing.T) {
	p := newPod(t)
	data, config := p.mount("/data", VolumeOptions{}), p.mount("/etc/config", VolumeOptions{})
	p.env.Mounts[1].ReadOnly = true
	p.env.Mounts = append(p.env.Mounts, Mount{Path: "/bin/run", SubPath: "dir/run", Volume: config})
	p.env.ReadOnlyRoot = true
	config.Project([]File{{Path: "code", Data: []byte("17"), Mode: 0o644}, {Path: "dir/run", Data: []byte("echo ran"), Mode: 0o755}}, false)
	follower := p.start("busybox", "tail", "-F", "/data/log")
	waiter := p.start("busybox", sh("until grep -q 18 /etc/config/code; do sleep 1; done; exit `cat /etc/config/code`")...)
	writer := p.start("busybox", sh("run >/data/log; sleep 1; echo two >>/data/log; echo >/file; rm /etc/config/code; dd if=/dev/zero of=/data/big bs=1M count=100")...)
	p.run(2500 * time.Millisecond)
	config.Project([]File{{Path: "code", Data: []byte("18"), Mode: 0o644}}, false)
	p.Touch(p.now)
	p.run(time.Minute)
	equal(t, "waiter", fate(waiter), "18 at 3s")
	equal(t, "writer", logOf(writer), "sh: can't create /file: Read-only file system\nrm: can't remove '/etc/config/code': Read-only file system\n")
	equal(t, "follower", logOf(follower), "tail: can't open '/data/log': No such file or directory\nran\ntwo\n")
	equal(t, "size", data.Size(), 100<<20+8)
}

func TestMarkerFileOutlivesTheContainer(t *testing.T) {
	for _, o := range []VolumeOptions{{}, {Opaque: true}} {
		p := newPod(t)
		p.mount("/data", o)
		p.start("nginx")
		for _, want := range []string{"1 at 0s", "0 at 0s"} {
			equal(t, fmt.Sprint(o), fate(p.start("busybox", sh("[ -f /data/seen ] && exit 0; touch /data/seen; exit 1")...)), want)
		}
	}
}

func TestMounttest(t *testing.T) {
	p := newPod(t)
	p.env.UID = 1001
	p.mount("/v", VolumeOptions{Memory: true, FSGroup: new(int64(123))})
	c := p.start("agnhost", "/agnhost", "mounttest", "--file_owner=/v/f", "--file_perm=/v/f", "--new_file_0666=/v/f", "--fs_type=/v")
	equal(t, "log", logOf(c), `mount type of "/v": tmpfs
content of file "/v/f": mount-tester new file

perms of file "/v/f": -rw-rw-rw-
owner UID of "/v/f": 1001
owner GID of "/v/f": 123
`)
	equal(t, "no permission", fate(p.start("busybox", "touch", "/etc/x")), "1 at 0s")
}

func TestDial(t *testing.T) {
	get := func(port int32, path string) Request { return Request{Protocol: HTTP, Port: port, Path: path} }
	const never = simtime.Never
	for _, c := range []struct {
		image, script string
		request       Request
		want          Reply
	}{
		{"pause", "/pause", get(80, "/"), Reply{Refused: true, Until: never}},
		{"app", "server", get(80, "/"), Reply{Status: 200, Until: never}},
		{"agnhost", "/agnhost netexec --http-port=81", Request{Port: 8080}, Reply{Refused: true, Until: never}},
		{"agnhost", "/agnhost netexec", get(8080, "/echo?code=503&msg=no"), Reply{Status: 503, Body: "no", Until: never}},
		{"agnhost", "/agnhost netexec --udp-port=-1", get(8080, "/healthz"), Reply{Status: 412, Until: never}},
		{"agnhost", "/agnhost liveness", get(8080, "/healthz"), Reply{Status: 500, Body: "error: 12", Until: never}},
		{"agnhost", "sleep 5; /agnhost liveness", get(8080, "healthz"), Reply{Status: 200, Body: "ok", Until: epoch.Add(15 * time.Second)}},
		{"agnhost", "/agnhost serve-hostname", get(9376, "/"), Reply{Status: 200, Body: "p", Until: never}},
		{"agnhost", "SERVE_PORT_81=hi /agnhost porter", get(81, "/"), Reply{Status: 200, Body: "hi", Until: never}},
		{"agnhost", "/agnhost test-webserver", get(80, "/localhost.crt"), Reply{Status: 200, Until: never}},
		{"agnhost", "mv /localhost.crt /tmp/; /agnhost test-webserver", get(80, "/localhost.crt"), notFound()},
		{"agnhost", "/agnhost webhook", Request{Protocol: HTTP, Port: 443, Path: "/readyz", TLS: true}, answer(200, "ok")},
		{"agnhost", "/agnhost grpc-health-checking", Request{Protocol: GRPC, Port: 5000}, answer(200, "SERVING")},
		{"agnhost", "/agnhost grpc-health-checking --delay-unhealthy-sec 9", Request{Protocol: GRPC, Port: 5000}, answer(503, "NOT_SERVING")},
		{"busybox", "mkdir /www; echo -n hi >/www/index.html; httpd -f -h /www", get(80, "/"), answer(200, "hi")},
		{"busybox", "httpd -f & sleep 3; killall httpd; sleep 60", get(80, "/"), Reply{Refused: true, Until: never}},
		{"busybox", `while :; do printf 'HTTP/1.1 503 No\r\n\r\nbusy' | nc -l -p 80; done`, get(80, "/"), Reply{Status: 503, Body: "busy", Until: epoch.Add(12 * time.Second)}},
	} {
		p := newPod(t)
		p.start(c.image, sh(c.script)...)
		p.run(12 * time.Second)
		for range 2 {
			equal(t, c.script, p.Dial(p.now, c.request), c.want)
		}
	}
}

func TestPortsAreShared(t *testing.T) {
	p := newPod(t)
	first := p.start("agnhost", "/agnhost", "netexec")
	equal(t, "second on the port", fate(p.start("agnhost", "/agnhost", "liveness")), "1 at 0s")
	p.start("busybox", "wget", "-q", "http://127.0.0.1:8080/exit?code=4&wait=2s")
	p.run(time.Minute)
	equal(t, "first", fate(first), "4 at 2s")
}

func TestOptions(t *testing.T) {
	p := newPod(t)
	p.options = StartOptions{UnknownRunTime: 3 * time.Second, Stdin: true}
	job, later, interactive := p.start("app"), p.start("app", sh("sleep 1; work")...), p.start("busybox")
	p.run(time.Minute)
	equal(t, "job", fate(job), "0 at 3s")
	equal(t, "later", fate(later), "0 at 4s")
	equal(t, "sh with stdin", fate(interactive), "running")
}

func TestResume(t *testing.T) {
	p := newPod(t)
	short := p.start("busybox", sh("for i in 1 2 3; do sleep 10; done; exit 4")...)
	endless := p.start("busybox", sh("while true; do date; sleep 1; done")...)
	p.now = p.now.Add(30 * 24 * time.Hour)
	p.Advance(p.now)
	p.SkipTo(p.now)
	equal(t, "short", fate(short), "4 at 30s")
	equal(t, "deadline", p.Deadline() >= p.now, true)
	p.run(5 * time.Second)
	lines := endless.Log()
	equal(t, "last line", lines[len(lines)-1].At, p.now)
}

func TestAnalysis(t *testing.T) {
	for _, c := range []struct {
		image         string
		command, args []string
		origin        Origin
		startError    string
		notes         []string
	}{
		{"pause", nil, nil, FromImage, "", nil},
		{"x/agnhost:2@sha256:0", nil, []string{"netexec"}, FromImage, "", nil},
		{"agnhost", nil, []string{"guestbook"}, Unknown, "", []string{`"/agnhost guestbook" is an unknown program`}},
		{"nginx", nil, []string{"-g", "x"}, Unknown, "", []string{"entrypoint"}},
		{"alpine", nil, sh("f() { sleep 1; }; f"), FromCommand, "", nil},
		{"busybox", []string{"/nonexistent"}, nil, FromCommand, `exec: "/nonexistent": stat /nonexistent: no such file or directory`, nil},
		{"busybox", []string{"bash"}, nil, FromCommand, `exec: "bash": executable file not found in $PATH`, []string{"has no program"}},
		{"busybox", sh("if"), nil, FromCommand, "", []string{"syntax error"}},
		{"app", sh("a=(1); sort -k2; awk '{while(1);}'; trap cleanup TERM; exec server"), nil, FromCommand, "", []string{"array", `"-k2"`, "awk", `"cleanup"`, `"server"`}},
	} {
		p := Compile(c.image, c.command, c.args)
		equal(t, fmt.Sprint(c.image, c.command, " origin"), p.Origin(), c.origin)
		equal(t, "start error", p.StartError(), c.startError)
		notes := p.NotUnderstood()
		if len(notes) != len(c.notes) {
			t.Errorf("%q: got notes %q, want %q", c.command, notes, c.notes)
			continue
		}
		for i, note := range notes {
			equal(t, note+" holds "+c.notes[i], strings.Contains(note, c.notes[i]), true)
		}
	}
}
