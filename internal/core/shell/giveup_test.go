package shell

import (
	"strings"
	"testing"
	"time"
)

// asJob returns the fate of a script in a container that is meant to end, and has a memory limit of 64 MiB.
func asJob(t *testing.T, image, script string) string {
	p := newPod(t)
	p.options.UnknownRunTime = 10 * time.Second
	p.env.MemoryLimit = 64 << 20
	c := p.start(image, "sh", "-c", script)
	p.run(5 * time.Minute)
	return fate(c)
}

func TestWhatIsBeyondTheLimitsIsUnknown(t *testing.T) {
	for script, want := range map[string]string{
		"for i in $(seq 1 50000); do echo $i; done":               "0",
		"for i in $(seq 1 200); do sleep 5 & done; wait":          "0",
		"x=$(head -c 2000000 /dev/zero | tr '\\0' a); echo ${#x}": "0",
		"set -eo pipefail; head -c 10m /dev/zero | tail | wc -c":  "0",
		"f() { sleep 0.1; [ $1 = 300 ] || f $(($1+1)); }; f 0":    "0",
		"head -c 10m /dev/zero | tail | wc -c; exit 3":            "3",
		"head -c 500m /dev/zero | tail":                           "OOMKilled",
		"tail /dev/zero":                                          "OOMKilled",
		`x=a; while true; do x="$x$x"; sleep 1; done`:             "OOMKilled",
	} {
		got, _, _ := strings.Cut(asJob(t, "busybox", script), " ")
		equal(t, script, got, want)
	}
}

func TestAServerBeyondTheLimitsStaysHealthy(t *testing.T) {
	for _, script := range []string{
		"for i in $(seq 1 100000); do touch /tmp/ok; sleep 1; done",
		"for i in $(seq 1 200); do sleep 9999 & done; touch /tmp/ok; wait",
		"touch /tmp/ok; md5sum /dev/zero",
	} {
		p := newPod(t)
		c := p.start("busybox", sh(script)...)
		p.run(time.Minute)
		equal(t, script, fate(c), "running")
		equal(t, "the probe of "+script, p.probe(c, "busybox", "cat", "/tmp/ok").Code, 0)
		equal(t, "notices in the log of "+script, strings.Count(logOf(c), overLimits), 1)
	}
}

func TestAProbeBeyondTheLimitsPassesAndEndsNothing(t *testing.T) {
	p, c := idlePod(t)
	e := c.Exec(p.now, Compile("busybox", sh("x=$(yes); exit 1"), nil))
	p.run(time.Minute)
	result, done := e.Result()
	equal(t, "has passed", done && result.Code == 0, true)
	equal(t, "the container", fate(c), "running")
}

func TestSessionsCannotUseUpTheCommandsLimits(t *testing.T) {
	for session, wantEnded := range map[string]string{
		"x=$(printf %400000s); sleep 9999; true": "137",
		"sleep 9999":                             "128",
	} {
		p := newPod(t)
		c := p.start("busybox", sh("sleep 900; x=$(printf %400000s); echo ${#x} | cat; exit 3")...)
		var last client
		for range maxProcesses + 1 {
			last = p.open(c, SessionOptions{}, sh(session)...)
			p.run(5 * time.Second)
		}
		code, _, _ := strings.Cut(last.fate(), " ")
		equal(t, "the last of "+session, code, wantEnded)
		equal(t, "a probe that fails", p.probe(c, "busybox", "false").Code, 1)
		p.run(10 * time.Minute)
		equal(t, "the log beside "+session, logOf(c), "400000\n")
		equal(t, "the command beside "+session, fate(c)[:2], "3 ")
	}
}

func TestSessionsAreShedBeforeTheCommand(t *testing.T) {
	p, c := idlePod(t)
	equal(t, "with none", c.ShedClients(), false)
	session := p.open(c, SessionOptions{}, sh("x=$(printf %400000s); sleep 9999; true")...)
	p.run(time.Minute)
	equal(t, "with one", c.ShedClients(), true)
	equal(t, "the session", session.fate(), "137")
	equal(t, "the container", fate(c), "running")
}

func TestAJobsCalculationEndsWithinMinutes(t *testing.T) {
	got := asJob(t, "busybox", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; exit 3")
	equal(t, got, got[:2], "3 ")
}

func TestWorkThatIsWaitedForIndirectlyTakesTheRunTime(t *testing.T) {
	for _, script := range []string{
		"app & while pgrep app; do sleep 1; done",
		"app & until grep -q Finished /tmp/app.log; do sleep 1; done",
		`for i in 1 2; do app & pids+=($!); done; for p in "${pids[@]}"; do wait $p; done`,
		"seq 1 500 | xargs -P 10 -n1 app",
		"while read line; do echo $line; done < <(app)",
	} {
		equal(t, script, asJob(t, "app", script), "0 at 10s")
	}
}

func TestAnImageMaySetAVariableThatEndsInPort(t *testing.T) {
	equal(t, "in an unknown image", asJob(t, "app", `[ -n "$APP_PORT" ] || exit 1; app`), "0 at 10s")
	equal(t, "in busybox", asJob(t, "busybox", `[ -n "$APP_PORT" ] || exit 1`), "1 at 0s")
}

func TestWhatKeepsACPUBusyKeepsRunning(t *testing.T) {
	for script, want := range map[string]string{
		"sha1sum /dev/zero":                      "running",
		"cat /dev/urandom | gzip -9 >/dev/null":  "running",
		"head -c 1m /dev/zero | gzip >/dev/null": "0 at 0s",
		"sha1sum /etc/passwd":                    "0 at 0s",
	} {
		p := newPod(t)
		c := p.start("busybox", sh(script)...)
		p.run(time.Minute)
		equal(t, script, fate(c), want)
	}
}

func TestAHeartbeatAfterTheWorkOfALoopIsUnknown(t *testing.T) {
	p := newPod(t)
	c := p.start("app", sh("while true; do consume; touch /tmp/beat; done")...)
	p.run(time.Minute)
	equal(t, "the probe", p.probe(c, "app", "test", "-f", "/tmp/beat").Code, 0)
}
