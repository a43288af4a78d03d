package shell

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// listener is a TCP port that a known program holds.
type listener struct {
	owner *proc
	port  int32
	// protocol is what serve speaks. With TCP, it is given every request.
	protocol Protocol
	tls      bool
	serve    func(r Request, u *url.URL) Reply
}

// listen returns false if the port is taken.
func (p *proc) listen(l *listener) bool {
	m := p.m
	// A replay repeats what was allowed when the container started.
	if m.listener(l.port) != nil || !m.replaying && m.container.sandbox.inUse(l.port) {
		return false
	}
	l.owner = p
	p.hold(256)
	m.listeners = append(m.listeners, l)
	m.changed(p.job)
	if !m.replaying {
		m.container.sandbox.beganServing = true
	}
	return true
}

func (m *machine) unlisten(p *proc) {
	before := len(m.listeners)
	if m.listeners = slices.DeleteFunc(m.listeners, func(l *listener) bool { return l.owner == p }); len(m.listeners) < before {
		m.changed(p.job)
	}
}

func (m *machine) listener(port int32) *listener {
	for _, l := range m.listeners {
		if l.port == port {
			return l
		}
	}
	return nil
}

func answer(status int, body string) Reply {
	return Reply{Status: status, Body: body, Until: simtime.Never}
}

func redirect(status int, location string) Reply {
	return Reply{Status: status, Location: location, Until: simtime.Never}
}

func (l *listener) answer(r Request) Reply {
	u, err := url.Parse("/" + strings.TrimLeft(r.Path, "/"))
	switch {
	case l.protocol == TCP:
		return l.serve(r, u)
	case r.Protocol == TCP:
		return answer(200, "")
	case r.Protocol != l.protocol:
		return answer(0, "malformed HTTP response")
	case r.TLS && !l.tls:
		return answer(0, "http: server gave HTTP response to HTTPS client")
	case !r.TLS && l.tls && r.Protocol == GRPC:
		return answer(0, "EOF")
	case !r.TLS && l.tls:
		return answer(400, "Client sent an HTTP request to an HTTPS server.\n")
	case err != nil:
		return answer(400, "400 Bad Request")
	}
	return l.serve(r, u)
}

// parsePort takes PORT or HOST:PORT, and returns 0 for anything else.
func parsePort(s string) int32 {
	n, err := strconv.ParseUint(s[strings.LastIndexByte(s, ':')+1:], 10, 16)
	if err != nil {
		return 0
	}
	return int32(n)
}

// serveFile answers from the container's files. A directory needs an index.html unless listings is set.
func (p *proc) serveFile(root string, u *url.URL, listings bool) Reply {
	name := path.Join(root, path.Clean(u.Path))
	n := p.stat(name, true).node
	if n != nil && n.isDir() {
		if !strings.HasSuffix(u.Path, "/") {
			return redirect(302-int(truth(listings)), u.Path+"/")
		}
		if n = p.stat(name+"/index.html", true).node; n == nil && listings {
			return answer(200, unknownText)
		}
	}
	if n == nil {
		return answer(404, "404 page not found\n")
	}
	if n.skipped > 0 || len(n.data) > chunkSize {
		return answer(200, unknownText)
	}
	return answer(200, string(n.data))
}

func runHttpd(c *call) {
	root := c.value('h', ".")
	if c.has("h") {
		if pl := c.stat(root, true); pl.node == nil {
			c.fail(1, "can't change directory to '%s': %v", root, pl.err)
			return
		}
	}
	server := c.proc
	if !c.has("f") {
		if server = c.fork(); server == nil {
			return
		}
		server.fds.close()
	}
	l := &listener{port: parsePort(c.value('p', "80")), protocol: HTTP}
	l.serve = func(_ Request, u *url.URL) Reply {
		if strings.HasPrefix(u.Path, "/cgi-bin/") && server.stat(path.Join(root, u.Path), true).node != nil {
			return answer(200, unknownText)
		}
		return server.serveFile(root, u, false)
	}
	if !server.listen(l) {
		c.warn("bind: Address already in use")
		server.die(1)
	}
	if server.hang(); server != c.proc {
		c.finish()
	}
}

// listenOnce is nc -l: it sends its input to the first client, and ends.
func (c *call) listenOnce() {
	port := c.value('p', "")
	if len(c.args) > 0 {
		port = cmp.Or(port, c.args[len(c.args)-1])
	}
	if c.has("u") {
		c.hang()
		return
	}
	keeps := c.has("k") || len(c.values('l')) > 1
	served := false
	l := &listener{port: parsePort(port)}
	l.serve = func(r Request, _ *url.URL) Reply {
		reply := answer(200, unknownText) // from a program that we do not run
		if !c.has("ec") {
			reply = c.relay(r)
		}
		if !keeps {
			served, reply.Until = true, c.m.now
			c.m.unlisten(c.proc)
		}
		return reply
	}
	if !c.listen(l) {
		c.fail(1, "bind: Address already in use")
		return
	}
	c.await(func() bool { return served }, c.finish)
}

// relay answers with whatever standard input holds.
func (c *call) relay(r Request) Reply {
	in := c.fds[0]
	if !in.readable() && r.Protocol != TCP {
		return Reply{Delay: simtime.Forever, Until: c.m.now}
	}
	sent := string(c.peek(in))
	reply := answer(200, sent)
	if r.Protocol != TCP {
		reply = parseResponse(sent, r)
	}
	if sent != "" {
		in.skip(len(sent))
		c.m.changed(c.job)
		reply.Until = c.m.now
	}
	return reply
}

func parseResponse(sent string, r Request) Reply {
	head, body, _ := strings.Cut(strings.ReplaceAll(sent, "\r\n", "\n"), "\n\n")
	words := strings.Fields(head)
	switch {
	case strings.HasPrefix(sent, unknownText):
		return answer(200, unknownText)
	case sent == "":
		return answer(0, "EOF")
	case r.Protocol != HTTP || r.TLS || len(words) < 2 || !strings.HasPrefix(words[0], "HTTP/"):
		return answer(0, "malformed HTTP response")
	}
	status, _ := strconv.Atoi(words[1])
	reply := answer(status, body)
	if i := slices.Index(words, "Location:"); i >= 0 && i+1 < len(words) {
		reply.Location = words[i+1]
	}
	return reply
}
