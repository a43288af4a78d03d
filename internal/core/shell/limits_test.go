package shell

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

var runaways = []struct{ script, want string }{
	{"while :; do i=$((i+1)); done", "running"},
	{"while :; do /bin/true; done", "running"},
	{"while :; do echo flood; done", "running"},
	{"yes | grep -v y", "running"},
	{"cat /dev/urandom >/tmp/f", "running"},
	{"while :; do sleep 0.000001; date; done", "running"},
	{"echo 'exec sh /tmp/s' >/tmp/s; exec sh /tmp/s", "running"},
	{"f() { f; }; f", "139"},
	{`x='eval "$x"'; eval "$x"`, "139"},
	{"echo '. /tmp/s' >/tmp/s; . /tmp/s", "139"},
	{"while :; do sleep 600 & done", "running"},
	{"f() { f | f & }; f; sleep 600", "running"},
	{"x=a; while :; do x=$x$x; done", "OOMKilled"},
	{"x=$(yes)", "OOMKilled"},
	{"tail /dev/zero", "OOMKilled"},
	{"x=aaaaaaaa; while :; do x=${x//a/$x}; done", "OOMKilled"},
	{"printf %999999999s", "running"},
	{"set a; while :; do set -- $@ $@; done", "running"},
	{"x=$(yes | head -c 200000); i=0; while :; do i=$((i+1)); eval v$i='$x'; done", "running"},
	{`yes | awk '{s = s s $0}'`, "OOMKilled"},
	{"x=x; echo $((x))", "2"},
	{"shift -1", "2"},
	{strings.Repeat("( ", 30000), "running"},
}

func TestRunawayScripts(t *testing.T) {
	for _, c := range runaways {
		p := newPod(t)
		runaway, neighbour := p.start("busybox", sh(c.script)...), p.start("busybox", sh("sleep 1; sleep 1; exit 3")...)
		p.run(2 * time.Minute)
		got, _, _ := strings.Cut(fate(runaway), " ")
		name := c.script[:min(len(c.script), 80)]
		equal(t, name, got, c.want)
		equal(t, "the neighbour of "+name, fate(neighbour), "3 at 2s")
		if size := len(logOf(runaway)); size > maxLogBytes {
			t.Errorf("%s: the log holds %d bytes", name, size)
		}
	}
}

func TestBusyLoopBacksOff(t *testing.T) {
	p := newPod(t)
	c := p.start("busybox", sh("while :; do i=$((i+1)); done & sleep 100; touch /tmp/up; wait")...)
	p.run(100*time.Second + 3*firstPause) // the sleep is parked with the loop before it has begun
	equal(t, "a probe beside it", p.probe(c, "busybox", "test", "-f", "/tmp/up").Code, 0)
	p.ticks = 0
	p.run(10 * maxPause)
	if p.ticks < 9 || p.ticks > 11 {
		t.Errorf("it ran %d times in ten of the longest pauses", p.ticks)
	}
}

type panickingHost struct{}

func (panickingHost) Describe() Environment { panic("boom") }

func TestPanicEndsOnlyThatContainer(t *testing.T) {
	p := newPod(t)
	other := p.start("pause")
	c := p.Start(p.now, Compile("busybox", sh("hostname"), nil), panickingHost{}, p.options)
	equal(t, "fate", fate(c), "139 at 0s")
	equal(t, "log", logOf(c), internalError+"boom\n")
	equal(t, "the other", fate(other), "running")
}

// FuzzScript runs a script as a container and as an exec. No panic may happen,
// even one that is recovered, and SIGKILL must leave nothing behind.
func FuzzScript(f *testing.F) {
	_, entries := readTable(f)
	for i, e := range entries {
		f.Add(e.script, uint8(i))
	}
	for _, script := range []string{
		"httpd -p 80; wget -O- localhost/etc/; echo | nc -l -p 81 & nc localhost 81",
		"/agnhost netexec --http-port 80 & curl -fL localhost/redirect?location=/exit; killall agnhost",
		"a=(1); for i in {1..3}; do cat <(x) ${a[0]} /data/*; done; tail -F /data/f | xargs ls -l",
	} {
		f.Add(script, uint8(1))
		f.Add(script, uint8(5))
	}
	for i, guard := range guards {
		f.Add(guard+"\n"+workScripts[i%len(workScripts)], uint8(11))
	}
	f.Fuzz(func(t *testing.T, script string, variant uint8) {
		image := []string{"busybox", "agnhost", "app"}[variant%3]
		program := Compile(image, []string{[]string{"sh", "bash"}[variant/3%2], "-c", script}, nil)
		p := newPod(t)
		p.mount("/data", VolumeOptions{Opaque: variant/6%2 == 1})
		c := p.Start(p.now, program, p, p.options)
		exec := c.Exec(p.now, program)
		p.run(20 * time.Millisecond)
		p.Dial(p.now, Request{Protocol: HTTP, Port: 80})
		c.Signal(p.now, SIGTERM)
		for range 5 {
			p.now = min(p.Deadline(), p.now.Add(time.Second))
			p.Advance(p.now)
		}
		c.Signal(p.now, SIGKILL)
		if _, after, found := strings.Cut(logOf(c)+strings.Join(program.NotUnderstood(), ""), internalError); found {
			t.Fatal(after)
		}
		result, done := exec.Result()
		if !done || c.machine != nil || p.first != nil {
			t.Fatal("something outlived SIGKILL")
		}
		if kept := len(result.Stdout) + len(result.Stderr); kept > 2*maxExecOutput {
			t.Fatalf("the exec kept %d bytes", kept)
		}
	})
}

type fixedHost struct{}

func (fixedHost) Describe() Environment { return Environment{Hostname: "p"} }

// BenchmarkIdleContainer reports the heap that a container and its Sandbox keep
// after an exec probe.
func BenchmarkIdleContainer(b *testing.B) {
	measure := func(name, image string, command []string) {
		b.Run(name, func(b *testing.B) {
			const pods = 10_000
			program, probe := Compile(image, command, nil), Compile(image, []string{"true"}, nil)
			var before, after runtime.MemStats
			for b.Loop() {
				runtime.GC()
				runtime.ReadMemStats(&before)
				sandboxes := make([]Sandbox, pods)
				for i := range sandboxes {
					sandboxes[i].Start(epoch, program, fixedHost{}, StartOptions{UnknownRunTime: time.Hour}).Exec(epoch, probe)
				}
				runtime.GC()
				runtime.ReadMemStats(&after)
				runtime.KeepAlive(sandboxes)
			}
			b.ReportMetric(float64(int64(after.HeapAlloc-before.HeapAlloc))/pods, "B/container")
			b.ReportMetric(0, "ns/op")
		})
	}
	for _, c := range idlers {
		measure(c.name, c.image, c.command)
	}
	measure("touch", "busybox", sh("touch /tmp/ok; sleep 600"))
}

func BenchmarkExecProbe(b *testing.B) {
	p := newPod(b)
	c, probe := p.start("busybox", sh("touch /tmp/ok; sleep 600")...), Compile("busybox", []string{"cat", "/tmp/ok"}, nil)
	for b.Loop() {
		c.Exec(p.now, probe)
	}
}

// BenchmarkRunaway reports the real time of one call into a sandbox whose script never rests.
func BenchmarkRunaway(b *testing.B) {
	for _, c := range runaways[:7] {
		b.Run(c.script, func(b *testing.B) {
			p := newPod(b)
			p.start("busybox", sh(c.script)...)
			for b.Loop() {
				p.Advance(p.Deadline().Add(time.Millisecond))
			}
		})
	}
}
