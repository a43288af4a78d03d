package shell

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// client is the far end of a Session.
type client struct {
	*Session
	p *pod
}

func (p *pod) open(c *Container, o SessionOptions, command ...string) client {
	return client{c.Open(p.now, Compile("busybox", command, nil), o), p}
}

func (c client) send(text string) { c.Write(c.p.now, []byte(text)) }

// receive returns the output so far, with stderr after a bar if there is any.
func (c client) receive() string {
	stdout, stderr := c.Read()
	if c.Resume(c.p.now); len(stderr) > 0 {
		return string(stdout) + "|" + string(stderr)
	}
	return string(stdout)
}

func (c client) fate() string {
	r, ended := c.Result()
	if !ended {
		return "running"
	}
	return strings.TrimSpace(fmt.Sprint(r.Code, " ", r.StartError))
}

func idlePod(t *testing.T) (*pod, *Container) {
	p := newPod(t)
	return p, p.start("busybox", "sleep", "86400")
}

func TestSessions(t *testing.T) {
	for _, test := range []struct {
		command            []string
		input, output, end string
	}{
		{sh("echo out; echo err >&2; exit 7"), "", "out\n|err\n", "7"},
		{[]string{"cat"}, "a\x00\xffb", "a\x00\xffb", "0"},
		{[]string{"wc", "-l"}, "a\nb\n", "2\n", "0"},
		{sh(`read a; read b; echo "$b$a"`), "x\ny\n", "yx\n", "0"},
		{[]string{"sh"}, "echo $POD\nif true; then\necho two\nfi\nexit 3\necho never\n", "p\ntwo\n", "3"},
		{[]string{"sh"}, "false", "", "1"},
		{sh("test -t 0 || test -t 1"), "", "", "1"},
		{sh("sleep 30; echo late"), "", "late\n", "0"},
		{[]string{"nosuch"}, "", "", `128 exec: "nosuch": executable file not found in $PATH`},
	} {
		p, container := idlePod(t)
		c := p.open(container, SessionOptions{Stdin: true}, test.command...)
		c.send(test.input)
		c.CloseStdin(p.now)
		p.run(time.Minute)
		equal(t, fmt.Sprint(test.command, " output"), c.receive(), test.output)
		equal(t, fmt.Sprint(test.command, " end"), c.fate(), test.end)
		c.Close(p.now)
		equal(t, fmt.Sprint(test.command, " log"), logOf(container), "")
		equal(t, fmt.Sprint(test.command, " container"), fate(container), "running")
	}
}

func TestASessionLeavesItsContainerDormant(t *testing.T) {
	p, container := idlePod(t)
	c := p.open(container, SessionOptions{}, "cat", "/etc/hostname")
	equal(t, "output", c.receive(), "p\n")
	c.Close(p.now)
	equal(t, "machine", container.machine, nil)
}

func TestATerminal(t *testing.T) {
	p, container := idlePod(t)
	c := p.open(container, SessionOptions{Stdin: true, TTY: true}, "sh")
	equal(t, "greeting", c.receive(), "/ # ")
	for _, step := range []struct{ keys, screen string }{
		{"test -t 0 && echo tty >&2\r", "test -t 0 && echo tty >&2\r\ntty\r\n/ # "},
		{"cd /tmq\x7fp\x1b[A\r", "cd /tmq\b \bp\r\n/tmp # "},
		{"ab\x15\r", "ab\b \b\b \b\r\n/tmp # "},
		{"for i in 1 2; do\r", "for i in 1 2; do\r\n> "},
		{"echo $i; done\r", "echo $i; done\r\n1\r\n2\r\n/tmp # "},
		{"sleep 100; echo never\r", "sleep 100; echo never\r\n"},
		{"\x03", "^C\r\n/tmp # "},
		{"echo $?\r", "echo $?\r\n130\r\n/tmp # "},
		{"cat\r", "cat\r\n"},
		{"hi\r", "hi\r\nhi\r\n"},
		{"\x04", "/tmp # "},
		{"nosuch\r", "nosuch\r\nsh: nosuch: not found\r\n/tmp # "},
		{"df\r", "df\r\n(kubeletsim does not simulate this)\r\n/tmp # "},
		{"(exit 4)\r", "(exit 4)\r\n/tmp # "},
	} {
		c.send(step.keys)
		p.run(time.Second)
		equal(t, fmt.Sprintf("after %q", step.keys), c.receive(), step.screen)
		equal(t, "shell", c.fate(), "running")
	}
	c.send("\x04")
	equal(t, "after Ctrl-D", c.fate(), "4")
}

func TestMistakesDoNotEndAnInteractiveShell(t *testing.T) {
	for _, line := range []string{"fi", "echo ${unset?}", "echo $((1/0))", ". /nosuch", "echo >/no/such", "shift 5", "readonly a=1; a=2", "break", "f() { : ${unset?} >/dev/null; }; for i in 1; do f 2>&1; done"} {
		p, container := idlePod(t)
		c := p.open(container, SessionOptions{Stdin: true, TTY: true}, "sh")
		c.send(line + "\r")
		c.receive()
		c.send("echo on\r")
		equal(t, "after "+line, c.receive(), "echo on\r\non\r\n/ # ")
	}
}

func TestCtrlCEndsAnyCommandLine(t *testing.T) {
	for _, line := range []string{
		"read x", "while :; do :; done", "while :; do i=$((i+1)); done", "while sleep 1; do :; done", "sleep 100 & wait", "cat | cat >/dev/null",
		"f() { sleep 1; echo >/tmp/f; }; while :; do f; done >/dev/null", "echo $(sleep 100)", "if true; then", "sh",
	} {
		p, container := idlePod(t)
		c := p.open(container, SessionOptions{Stdin: true, TTY: true}, "sh")
		c.send(line + "\r")
		p.run(10 * time.Second)
		c.receive()
		c.send("\x03")
		c.send("echo $?\r")
		equal(t, "after "+line, c.receive(), "^C\r\n/ # echo $?\r\n130\r\n/ # ")
	}
}

func TestAClientThatDoesNotReadHoldsUpOnlyItsCommand(t *testing.T) {
	p, container := idlePod(t)
	c := p.open(container, SessionOptions{}, "seq", "100000")
	p.run(time.Minute)
	p.ticks = 0
	p.run(time.Hour)
	equal(t, "ticks while it waits", p.ticks, 0)
	var all strings.Builder
	for range 1000 {
		part := c.receive()
		if all.WriteString(part); len(part) > 2*pipeCapacity {
			t.Fatalf("%d bytes were kept for the client", len(part))
		}
		p.run(20 * time.Second)
	}
	equal(t, "end", c.fate(), "0")
	equal(t, "lines", strings.Count(all.String(), "\n"), 100000)
}

func TestInputWaitsForACommandThatDoesNotRead(t *testing.T) {
	p, container := idlePod(t)
	c := p.open(container, SessionOptions{Stdin: true}, sh("sleep 5; wc -c")...)
	for sent := 0; c.Writable(); sent += 1024 {
		if c.send(strings.Repeat("x", 1024)); sent > pipeCapacity {
			t.Fatal("it takes input without end")
		}
	}
	p.run(10 * time.Second)
	equal(t, "writable once it reads", c.Writable(), true)
	c.CloseStdin(p.now)
	equal(t, "count", c.receive(), fmt.Sprintln(pipeCapacity))
}

func TestSessionsEnd(t *testing.T) {
	p, container := idlePod(t)
	for range 2 * maxProcesses {
		c := p.open(container, SessionOptions{Stdin: true}, sh("sleep 1000; true")...)
		equal(t, "with its client", c.fate(), "running")
		c.Close(p.now)
		equal(t, "without", c.fate(), "129")
	}

	c := p.open(container, SessionOptions{}, sh("(sleep 5; echo unheard; touch /tmp/late) &")...)
	equal(t, "a command that leaves a job", c.fate(), "0")
	c.Close(p.now)
	p.run(10 * time.Second)
	equal(t, "that job's file", p.probe(container, "busybox", "test", "-f", "/tmp/late").Code, 0)

	c = p.open(container, SessionOptions{Stdin: true}, "cat")
	container.Signal(p.now, SIGKILL)
	equal(t, "with the container", c.fate(), "137")
	c.send("to nobody")
	c.Close(p.now)
	equal(t, "afterwards", p.open(container, SessionOptions{}, "true").fate(), "128 container is in CONTAINER_EXITED state")
}

func TestOnlyAPersonIsToldOfUnknownPrograms(t *testing.T) {
	p := newPod(t)
	p.options.Stdin, p.options.TTY = true, true
	container := p.start("busybox", sh("df; sh")...)
	container.Write(p.now, []byte("df\r"))
	equal(t, "log", logOf(container), "/ # df\r\n(kubeletsim does not simulate this)\r\n/ # ")
}

func TestTheContainersOwnInput(t *testing.T) {
	p := newPod(t)
	p.options.Stdin = true
	container := p.start("busybox")
	p.run(time.Hour)
	equal(t, "machine before any input", container.machine, nil)
	container.Write(p.now, []byte("x=1\n"))
	container.Write(p.now, []byte("echo $x; false\n"))
	equal(t, "log", logOf(container), "1\n")
	container.CloseStdin(p.now)
	equal(t, "end", fate(container), "1 at 1h0m0s")
}

func TestALogKeepsItsEndAndSaysWhereThatBegins(t *testing.T) {
	p := newPod(t)
	container := p.start("busybox", sh("seq 10000; sleep 60; echo more; sleep 600")...)
	p.run(2 * time.Minute)
	equal(t, "lines", len(container.Log()), 10001)
	end, _ := container.ReadLog(container.Output().Written()-8, chunkSize)
	equal(t, "from an offset", end[0].Text, "00\n")
	equal(t, "the last line", container.Output().Tail(1), container.Output().Written()-int64(len("more\n")))

	container = p.start("busybox", "yes")
	p.run(2 * time.Hour)
	log := container.Output()
	_, from := log.Read(0, chunkSize)
	if log.size > maxLogBytes || from == 0 || int(log.Written()-from) != len(logOf(container)) {
		t.Errorf("it keeps %d bytes of %d, from %d on", log.size, log.Written(), from)
	}
}

func TestASessionIsToldThatOutputIsNotSimulated(t *testing.T) {
	p := newPod(t)
	session := p.start("postgres").Open(p.now, Compile("postgres", sh("pg_dump a; echo done; pg_dump b"), nil), SessionOptions{})
	stdout, stderr := session.Read()
	equal(t, "stdout", string(stdout), "done\n")
	equal(t, "stderr", string(stderr), notSimulated)
}
