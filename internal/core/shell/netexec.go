package shell

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// loggedParameters lists netexec's paths, each with the parameters that its log line shows.
var loggedParameters = map[string][]string{
	"/clientip": nil, "/healthz": nil, "/hostName": nil, "/hostname": nil, "/readyz": nil, "/serverport": nil, "/shutdown": nil,
	"/dial":   {"host", "protocol", "port", "request", "tries"},
	"/echo":   {"msg", "code"},
	"/envvar": {"var"},
	"/exit":   {"code", "timeout", "wait"},
}

// logRequest writes netexec's line for a request.
func (c *call) logRequest(u *url.URL) {
	line := "/"
	if names, known := loggedParameters[u.Path]; known {
		line = u.Path
		separator := "?"
		query := u.Query()
		for _, name := range names {
			line += separator + name + "=" + query.Get(name)
			separator = "&"
		}
	}
	c.write(2, fmt.Sprintf("I%s %7d log.go:245] GET %s\n", c.m.now.Std().Format(klogTime), c.pid, line))
}

// klogTime is the layout of the time in agnhost's log lines.
const klogTime = "0102 15:04:05.000000"

// dialTimeout is how long netexec's own client waits.
const dialTimeout = 5 * time.Second

// netexecDial answers /dial, for which netexec makes a request of its own.
// It mirrors dialHandler in test/images/agnhost/netexec/netexec.go.
func (c *call) netexecDial(asked Request, query url.Values) Reply {
	tries, err := strconv.Atoi(cmp.Or(query.Get("tries"), "1"))
	host, port := query.Get("host"), parsePort(query.Get("port"))
	protocol := strings.ToLower(query.Get("protocol"))
	switch {
	case err != nil:
		return answer(400, fmt.Sprintf("tries parameter is invalid. %v\n", err))
	case query.Get("request") == "":
		return answer(400, "request parameter not specified. <nil>\n")
	case asked.relayed, protocol != "" && protocol != "http", port == 0:
		// A request is passed on only once, or servers that dial each other would multiply the work without bound.
		return unknownReply
	}
	request := Request{Protocol: HTTP, Port: port, Path: "/" + query.Get("request"), relayed: true}
	address := net.JoinHostPort(host, query.Get("port"))
	result := Reply{Status: 200, Until: simtime.Never}
	output := map[string][]string{}
	for range tries {
		c.m.charge(20 * len(request.Path))
		reply, sure := c.connect(host, request)
		c.m.charge(3 * len(reply.Body))
		result.Until = min(result.Until, reply.Until)
		result.Delay += min(reply.Delay, dialTimeout)
		problem := dialProblem(address, reply)
		switch {
		case !sure:
			result.Body = unknownText
			return result
		case problem != "":
			output["errors"] = append(output["errors"], fmt.Sprintf("Get %q: %s", "http://"+address+request.Path, problem))
		case reply.Body != "":
			output["responses"] = append(output["responses"], reply.Body)
		}
	}
	body, _ := json.Marshal(output) // Strings always encode.
	result.Body = string(body)
	return result
}

// dialProblem returns the error of Go's HTTP client for a reply, or "".
func dialProblem(address string, reply Reply) string {
	switch {
	case reply.Refused:
		return "dial tcp " + address + ": connect: connection refused"
	case reply.Delay >= dialTimeout:
		return "context deadline exceeded (Client.Timeout exceeded while awaiting headers)"
	case reply.Status == 0:
		return reply.Body
	}
	return ""
}
