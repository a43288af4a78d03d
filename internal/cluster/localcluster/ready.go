package localcluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	pollInterval = 20 * time.Millisecond
	delayedEvery = 15 * time.Second
	// startTimeout leaves room to load a large cluster on a busy machine.
	startTimeout = 5 * time.Minute
	// accountTimeout is how long a healthy controller manager gets to make the
	// default ServiceAccount, when the user's arguments may have turned that off.
	accountTimeout = 10 * time.Second
)

// awaitReady polls a component until it is of use. It gives up at once if the
// component ends, or if deaths delivers.
func (c *Cluster) awaitReady(ctx context.Context, component Component, deaths <-chan error) error {
	base, client := c.Endpoint(component)
	apiServer, _ := c.Endpoint(APIServer)
	const account = "/api/v1/namespaces/default/serviceaccounts/default"

	var urls []string
	switch component {
	case Etcd:
		urls = []string{base + healthPath}
	case APIServer:
		urls = []string{base + "/readyz", base + "/api/v1/namespaces/default", base + "/api/v1/namespaces/kube-node-lease"}
	case ControllerManager:
		urls = []string{base + "/healthz"}
		if _, chosen := c.Argument(component, "controllers"); !chosen {
			// Admission refuses pods until their ServiceAccount exists.
			urls = append(urls, apiServer+account)
		}
	case Scheduler:
		urls = []string{base + "/readyz"}
	}
	for _, url := range urls {
		notReady, fatal := c.poll(ctx, component, deaths, startTimeout, client, url)
		if fatal != nil {
			return fatal
		}
		if notReady != nil {
			return fmt.Errorf("%s is not ready after %s: %w. %s", component, startTimeout, notReady,
				describeLog(c.LogFile(component), c.process(component).logTail()))
		}
	}
	if component == ControllerManager && len(urls) == 1 {
		_, fatal := c.poll(ctx, component, deaths, accountTimeout, client, apiServer+account)
		return fatal
	}
	return nil
}

// poll gets a URL until it answers. After timeout it returns the last error as notReady.
func (c *Cluster) poll(ctx context.Context, component Component, deaths <-chan error, timeout time.Duration, client *http.Client, url string) (notReady, fatal error) {
	p := c.process(component)
	for deadline, reported := time.Now().Add(timeout), time.Now(); ; {
		notReady = get(ctx, client, url)
		if notReady == nil || time.Now().After(deadline) {
			return notReady, nil
		}
		if c.config.Delayed != nil && time.Since(reported) > delayedEvery {
			c.config.Delayed(component, notReady)
			reported = time.Now()
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for %s: %w", component, ctx.Err())
		case death := <-deaths:
			return nil, death
		case <-p.Ended():
			if death := p.death(); death != nil {
				return nil, death
			}
			return nil, fmt.Errorf("%s was stopped before it was ready", component)
		}
	}
}

func get(ctx context.Context, client *http.Client, url string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	if err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	return &answerError{url: url, status: response.Status, body: string(body)}
}

// answerError is an answer other than "200 OK".
type answerError struct{ url, status, body string }

// Error names the checks that have failed, of those that a Kubernetes component lists.
func (e *answerError) Error() string {
	parts := []string{e.status}
	for line := range strings.Lines(e.body) {
		if strings.HasPrefix(line, "[-]") {
			parts = append(parts, strings.TrimSpace(line))
		}
	}
	return fmt.Sprintf("%s answers %s", e.url, strings.Join(parts, ", "))
}
