package apiclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
)

// ShowServer returns a server's address without the user and the password that it may hold, even if it is no valid URL.
func ShowServer(address string) string {
	at := strings.LastIndexByte(address, '@')
	if at < 0 {
		return address
	}
	for _, scheme := range []string{"https://", "http://"} {
		if strings.HasPrefix(strings.ToLower(address), scheme) {
			return scheme + address[at+1:]
		}
	}
	return address[at+1:]
}

// HidePassword returns a config whose Host has no user and password, so that no log or
// error can show them, not even client-go's own. They are still sent, to that host alone.
func HidePassword(config *rest.Config) (*rest.Config, error) {
	if !strings.Contains(config.Host, "@") {
		return config, nil
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	// A password with one of these characters ends the host early, and the rest passes for a path.
	if err != nil || server.User == nil || strings.Contains(server.EscapedPath()+server.RawQuery+server.Fragment, "@") {
		return nil, fmt.Errorf("the server's address, which ends in %s, is no valid URL; write /, ?, #, @ and %% in a password or a path as %%2F, %%3F, %%23, %%40 and %%25",
			config.Host[strings.LastIndexByte(config.Host, '@'):])
	}
	config = rest.CopyConfig(config)
	config.Host = ShowServer(server.String())
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(r *http.Request) (*http.Response, error) { return next.RoundTrip(withPassword(r, server)) })
	})
	return config, nil
}

// withPassword does what net/http does with a password in the URL.
func withPassword(r *http.Request, server *url.URL) *http.Request {
	if r.URL.Scheme != server.Scheme || r.URL.Host != server.Host {
		return r
	}
	r = r.Clone(r.Context())
	password, _ := server.User.Password()
	r.SetBasicAuth(server.User.Username(), password)
	return r
}

type roundTripFunc func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var errRedirect = errors.New("the redirect cannot be followed")

// checkRedirect follows no redirect that client-go would not, and spares two kinds that it would.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	// most is net/http's own limit.
	const most = 10
	last := earlier[len(earlier)-1]
	switch {
	case next.Method != last.Method:
		// The reply to the GET would pass for the success of a write that never took place.
		return fmt.Errorf("%w: status %d turns a %s into a %s", errRedirect, next.Response.StatusCode, last.Method, next.Method)
	case last.URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("%w: the credentials would go unencrypted", errRedirect)
	case len(earlier) >= most:
		return fmt.Errorf("%w: it comes after %d others", errRedirect, most-1)
	}
	return nil
}
