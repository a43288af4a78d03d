package localcluster

import (
	"context"
	"io"
	"os"
	"time"
)

// standbyVariable tells a process of Config.Binary to do nothing until its standard input ends.
const standbyVariable = "KUBELETSIM_STANDBY"

// AwaitRelease returns when this process is to begin its work, which is at once unless a cluster has put it on standby.
func AwaitRelease() {
	if os.Getenv(standbyVariable) != "" {
		_, _ = io.Copy(io.Discard, os.Stdin) // An error is an end too.
	}
}

// standBy starts the API server, and then the processes of its clients, which wait until startStage releases them.
// Loading so large a program takes as long as much of a client's start. That is free now, since an API
// server that has begun to listen idles for a second before it makes its roles. The clients cannot
// just be started early, because each waits a second or more after a request that has failed.
func (c *Cluster) standBy(ctx context.Context) error {
	if !c.config.Standby {
		return nil
	}
	err := c.launch(APIServer, false)
	if err != nil {
		return err
	}
	base, client := c.Endpoint(APIServer)
	_, fatal := c.poll(ctx, APIServer, c.deaths, 10*time.Second, client, base+"/livez/ping")
	if fatal != nil {
		return fatal
	}
	for _, component := range []Component{ControllerManager, Scheduler, Simulator} {
		if c.leftOut(component) || c.config.Overrides[component].Binary != "" {
			continue
		}
		err = c.launch(component, true)
		if err != nil {
			return err
		}
	}
	return nil
}

// release lets a process that is on standby begin.
func (p *process) release() {
	if p.standby != nil {
		_ = p.standby.Close() // It fails only if it is closed already.
	}
}
