package apiclient

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// login runs a kubeconfig's credential plugin, if client-go has no credentials from it that are still good.
// client-go does that within a request, where a login in a browser would use up the request's timeout.
type login struct {
	plugin string
	// dryRun gets credentials as for a request, and sends nothing.
	dryRun http.RoundTripper
}

// newLogin returns nil if there is no plugin.
func newLogin(config *rest.Config) (*login, error) {
	l := &login{}
	switch {
	case config.ExecProvider != nil:
		l.plugin = config.ExecProvider.Command
	case config.AuthProvider != nil:
		l.plugin = config.AuthProvider.Name
	default:
		return nil, nil
	}
	// The wrappers are left out since they are the user's, and are for real requests.
	config = rest.CopyConfig(config)
	config.WrapTransport = nil
	var err error
	l.dryRun, err = rest.HTTPWrappersForConfig(config, roundTripFunc(func(r *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody, Request: r}, nil
	}))
	return l, err
}

// loginFailed starts client-go's error for a plugin that has failed. It has no type for it.
const loginFailed = "getting credentials: "

func isLoginError(err error) bool { return strings.Contains(err.Error(), loginFailed) }

// logIn waits for the credential plugin for as long as it takes, as kubectl does, or until ctx ends.
func (c *Client) logIn(ctx context.Context, conn *connection) error {
	l := conn.login.Load()
	if l == nil {
		return nil
	}
	// client-go cannot stop a plugin, so this may outlast the call.
	done := make(chan error, 1)
	go func() {
		_, err := l.dryRun.RoundTrip((&http.Request{Method: http.MethodGet, URL: conn.base, Header: http.Header{}}).WithContext(quiet(ctx)))
		done <- err
	}()
	slow := time.After(3 * time.Second)
	for {
		select {
		case <-slow:
			if c.failures.due("login") > 0 {
				logOf(ctx).Info("Waiting for the kubeconfig's credential plugin", "plugin", l.plugin)
			}
		case <-ctx.Done():
			return ctx.Err()
		case err := <-done:
			if err != nil && !isLoginError(err) {
				return fmt.Errorf("%s%s: %w", loginFailed, l.plugin, err)
			}
			return err
		}
	}
}
