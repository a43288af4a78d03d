package shell

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const (
	wgetLong = "quiet=q spider=s output-document=O timeout=T tries=t server-response=S header=H post-data=H user-agent=U " +
		"no-check-certificate=K no-verbose=K continue=c"
	curlLong = "fail=f silent=s show-error=S insecure=k location=L head=I include=i verbose=v output=o write-out=w max-time=m " +
		"request=X header=H data=d user=u connect-timeout=y cacert=y cert=y key=y noproxy=y"
)

func (p *proc) isLocal(host string) bool {
	if host == "localhost" || host == "::1" || host == "0.0.0.0" || host == "0" || strings.HasPrefix(host, "127.") {
		return true
	}
	env := p.m.environment()
	return host == env.Hostname || slices.Contains(env.Addresses, host)
}

// connectWork is what a request costs, beside the server's answer.
const connectWork = 5000

// connect sends a request. sure is false if the reply is only the healthy reading of what is unknown.
func (p *proc) connect(host string, r Request) (reply Reply, sure bool) {
	if !p.isLocal(host) {
		return p.connectToPeer(host, r)
	}
	p.m.leaveRehearsal()
	p.m.charge(connectWork)
	sandbox := p.m.container.sandbox
	sure = sandbox.inUse(r.Port)
	if reply = sandbox.dial(p.m.now, r); reply.Until != simtime.Never {
		p.job.steady = false
	}
	return reply, sure || reply.Refused
}

// fetch gets a URL, follows redirections if asked, and waits for at most timeout seconds.
func (c *call) fetch(address string, follow bool, timeout []string, k func(u *url.URL, reply Reply, timedOut bool)) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	c.m.charge(20 * len(address))
	u, err := url.Parse(address)
	if err != nil || isUnknown(address) {
		c.guess()
		return
	}
	var reply Reply
	for range 10 {
		r := Request{Protocol: HTTP, TLS: u.Scheme == "https", Path: u.RequestURI()}
		r.Port = cmp.Or(parsePort(u.Port()), int32(80+363*truth(r.TLS)))
		var sure bool
		reply, sure = c.connect(u.Hostname(), r)
		c.doubt = !sure
		next, err := u.Parse(reply.Location)
		if !follow || reply.Location == "" || err != nil {
			break
		}
		u = next
	}
	wait := reply.Delay
	if limit, _ := sleepTime(timeout); limit > 0 {
		wait = min(wait, limit)
	}
	c.pause(wait, func() { k(u, reply, wait < reply.Delay) })
}

var statusTexts = map[int]string{
	200: "OK", 400: "Bad Request", 403: "Forbidden", 404: "Not Found", 412: "Precondition Failed",
	500: "Internal Server Error", 503: "Service Unavailable",
}

func statusLine(status int) string {
	return strings.TrimSpace("HTTP/1.1 " + strconv.Itoa(status) + " " + statusTexts[status])
}

func (c *call) save(name, body string) {
	if name == "-" {
		c.print(body)
	} else if err := c.writeFile(name, body); err != nil {
		c.doubt = false
		c.warn("can't open '%s': %v", name, err)
	}
	c.finish()
}

func runWget(c *call) {
	if len(c.args) == 0 {
		c.fail(1, "missing URL")
		return
	}
	c.fetch(c.args[0], true, c.values('T'), func(u *url.URL, reply Reply, timedOut bool) {
		host := strings.Replace(u.Hostname(), "localhost", "127.0.0.1", 1)
		if !c.has("q") {
			c.write(2, "Connecting to "+u.Host+" ("+host+":"+cmp.Or(u.Port(), "80")+")\n")
		}
		if c.has("S") && reply.Status != 0 {
			c.write(2, "  "+statusLine(reply.Status)+"\n")
		}
		switch {
		case reply.Refused:
			c.fail(1, "can't connect to remote host (%s): Connection refused", host)
		case timedOut:
			c.fail(1, "download timed out")
		case reply.Status == 0:
			c.fail(1, "error getting response")
		case reply.Status >= 300:
			c.fail(1, "server returned error: %s", statusLine(reply.Status))
		case c.has("s"):
			c.done(0)
		default:
			_, name := path.Split(u.Path)
			c.save(c.value('O', cmp.Or(name, "index.html")), reply.Body)
		}
	})
}

func runCurl(c *call) {
	if len(c.args) == 0 {
		c.fail(2, "no URL specified")
		return
	}
	c.fetch(c.args[0], c.has("L"), c.values('m'), func(u *url.URL, reply Reply, timedOut bool) {
		code, message := 0, ""
		switch {
		case reply.Refused:
			code, message = 7, "Failed to connect to "+u.Hostname()+" port "+cmp.Or(u.Port(), "80")+": Connection refused"
		case timedOut:
			code, message = 28, "Operation timed out"
		case reply.Status == 0:
			code, message = 52, "Empty reply from server"
		case reply.Status >= 400 && c.has("f"):
			code, message = 22, "The requested URL returned error: "+strconv.Itoa(reply.Status)
		}
		body := reply.Body
		if c.has("I") {
			body = strings.Repeat(unknownText, int(truth(c.doubt)))
		}
		if c.has("Ii") {
			body = statusLine(reply.Status) + "\r\n\r\n" + body
		}
		k := c.k
		c.k = func() {
			status := strconv.Itoa(1000 + reply.Status%1000)[1:]
			if c.doubt {
				status += unknownText
			}
			c.print(strings.NewReplacer("%{http_code}", status, "%{response_code}", status, `\n`, "\n").Replace(c.value('w', "")))
			k()
		}
		if code == 0 {
			c.save(c.value('o', "-"), body)
			return
		}
		if !c.has("s") || c.has("S") {
			c.warn("(%d) %s", code, message)
		}
		c.done(code)
	})
}

func runNc(c *call) {
	if c.has("l") {
		c.listenOnce()
		return
	}
	if len(c.args) < 2 || c.has("u") || parsePort(c.args[1]) == 0 {
		c.guess()
		return
	}
	reply, sure := c.connect(c.args[0], Request{Port: parsePort(c.args[1])})
	if c.doubt = !sure; reply.Refused {
		if !c.has("z") || c.has("v") {
			c.warn("can't connect to remote host (127.0.0.1): Connection refused")
		}
		c.done(1)
		return
	}
	if !c.has("z") {
		c.print(cmp.Or(reply.Body, unknownText))
	}
	c.done(0)
}

// runPing takes a second between packets, all of which are answered.
func runPing(c *call) {
	d := simtime.Forever
	if n, bad := sleepTime(c.values('c')); c.has("c") && bad == "" {
		d = max(0, n-time.Second)
	}
	if limit, bad := sleepTime(c.values('w')); c.has("w") && bad == "" {
		d = min(d, limit)
	}
	c.pause(d, c.guess)
}
