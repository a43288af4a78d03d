package shell

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// serve listens and blocks, or exits as log.Fatal does.
func (c *call) serve(listeners ...*listener) {
	for _, l := range listeners {
		if !c.listen(l) {
			c.write(2, fmt.Sprintf("listen tcp :%d: bind: address already in use\n", l.port))
			c.die(1)
			return
		}
	}
	c.hang()
}

func httpListener(port int, tls bool, serve func(*url.URL) Reply) *listener {
	return &listener{port: int32(port), protocol: HTTP, tls: tls, serve: func(_ Request, u *url.URL) Reply { return serve(u) }}
}

func notFound() Reply { return answer(404, "404 page not found\n") }

// lasting returns reply as one that changes at until.
func lasting(reply Reply, until simtime.Time) Reply {
	reply.Until = until
	return reply
}

func liveness(c *call, _ flags) {
	started := c.m.now
	c.serve(httpListener(8080, false, func(u *url.URL) Reply {
		age := c.m.now.Sub(started)
		switch u.Path {
		case "/healthz":
			if age > 10*time.Second {
				return answer(500, fmt.Sprintf("error: %v", age.Seconds()))
			}
			return lasting(answer(200, "ok"), started.Add(10*time.Second))
		case "/started":
			return answer(200, age.String())
		case "/redirect":
			location, _ := url.QueryUnescape(u.Query().Get("loc"))
			return goRedirect(302, location)
		}
		return notFound()
	}))
}

func netexec(c *call, f flags) {
	port, terminating := f.number("http-port", 8080), false
	// It is the UDP server that declares the program ready.
	ready := f.number("udp-port", 8081) != -1 || f.number("sctp-port", -1) != -1
	c.onTerm(func() {
		terminating = true
		c.exitAfter(f.seconds("delay-shutdown", 0), 0)
	})
	override, _ := url.Parse(f["http-override"])
	c.serve(&listener{port: int32(port), protocol: HTTP, tls: f["tls-cert-file"] != "", serve: func(r Request, u *url.URL) Reply {
		if override != nil && override.Path != "" {
			u = override
		}
		// The pod's own probes are left out: most are never run, and a line for each would keep every such server awake.
		if r.fromPeer {
			c.logRequest(u)
		}
		query := u.Query()
		code, _ := strconv.Atoi(query.Get("code"))
		switch u.Path {
		case "/healthz", "/readyz":
			switch {
			case terminating && u.Path == "/readyz":
				return answer(503, "shutting down")
			case !ready:
				return answer(412, "")
			case u.Path == "/readyz":
				return answer(200, "ok")
			}
			return answer(200, "")
		case "/dial":
			return c.netexecDial(r, query)
		case "/echo":
			return answer(cmp.Or(code, 200), query.Get("msg"))
		case "/hostname", "/hostName":
			return answer(200, c.m.environment().Hostname)
		case "/serverport":
			return answer(200, strconv.Itoa(port))
		case "/envvar":
			if query.Get("var") == "" {
				return answer(400, "'var' query parameter is required\n")
			}
			if value, ok := c.lookup(query.Get("var")); ok {
				return answer(200, value)
			}
			return answer(500, fmt.Sprintf("env var %q is not set\n", query.Get("var")))
		case "/redirect":
			return goRedirect(cmp.Or(code, 302), query.Get("location"))
		case "/exit", "/shutdown":
			wait, _ := time.ParseDuration(query.Get("wait"))
			reply := Reply{Body: "EOF", Delay: max(wait, 0), Until: c.m.now}
			if query.Get("timeout") != "" { // it shuts down gracefully
				reply.Status, reply.Body = 200, ""
			}
			c.m.changed(c.job)
			c.exitAfter(max(wait, 1), code)
			return reply
		}
		return answer(200, unknownText)
	}})
}

func serveHostname(c *call, f flags) {
	c.onTerm(func() { c.exitAfter(time.Minute, 0) })
	port := f.number("port", 9376)
	hostname := func(*url.URL) Reply { return answer(200, c.m.environment().Hostname) }
	raw := f["tcp"] == "true"
	switch http := f["http"] != "false"; {
	case http && (raw || f["udp"] == "true"):
		c.fail(1, "Can't server TCP/UDP mode and HTTP mode at the same time")
	case http:
		c.serve(httpListener(port, false, hostname))
	case raw:
		c.serve(&listener{port: int32(port), serve: func(r Request, u *url.URL) Reply {
			if r.Protocol != TCP {
				return answer(0, "malformed HTTP response")
			}
			return hostname(u)
		}})
	default:
		c.serve()
	}
}

func testWebserver(c *call, f flags) {
	c.serve(httpListener(f.number("port", 80), false, func(u *url.URL) Reply { return c.serveFile("/", u, true) }))
}

func porter(c *call, _ flags) {
	for _, pair := range c.environ(nil) {
		name, body, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"SERVE_PORT_", "SERVE_TCP_PORT_", "SERVE_TLS_PORT_"} {
			if port, ok := strings.CutPrefix(name, prefix); ok {
				// It lives on if a port is taken.
				c.listen(httpListener(int(parsePort(port)), strings.Contains(prefix, "TLS"), func(*url.URL) Reply { return answer(200, body) }))
			}
		}
	}
	c.hang()
}

func webhook(c *call, f flags) {
	c.serve(httpListener(f.number("port", 443), true, func(u *url.URL) Reply {
		if u.Path == "/readyz" {
			return answer(200, "ok")
		}
		return notFound()
	}))
}

func grpcHealthChecking(c *call, f flags) {
	unhealthyAt, forced := simtime.Never, false
	if delay := f.seconds("delay-unhealthy-sec", -1); delay >= 0 {
		unhealthyAt = c.m.now.Add(delay)
	}
	health := &listener{port: int32(f.number("port", 5000)), protocol: GRPC, tls: f["tls-cert-file"] != ""}
	health.serve = func(r Request, _ *url.URL) Reply {
		switch {
		case r.Service != f["service"]:
			return answer(404, "unknown service")
		case forced || c.m.now >= unhealthyAt:
			return answer(503, "NOT_SERVING")
		}
		return lasting(answer(200, "SERVING"), unhealthyAt-simtime.Time(truth(unhealthyAt != simtime.Never)))
	}
	c.serve(health, httpListener(f.number("http-port", 8080), false, func(u *url.URL) Reply {
		if u.Path != "/make-serving" && u.Path != "/make-not-serving" {
			return notFound()
		}
		forced = u.Path == "/make-not-serving"
		c.m.changed(c.job)
		return lasting(answer(200, ""), c.m.now)
	}))
}

// goRedirect has the body that net/http gives a redirect, which a probe's warning shows.
func goRedirect(status int, location string) Reply {
	reply := redirect(status, location)
	reply.Body = fmt.Sprintf("<a href=\"%s\">%s</a>.\n\n", html.EscapeString(location), http.StatusText(status))
	return reply
}
