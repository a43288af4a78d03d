package config

import (
	"crypto/rand"
	"strings"
)

// ProcessIDVariable names the environment variable by which a preloaded cluster
// gives its simulator the ID that its Nodes bear already. It is no setting of
// Config, since two processes that run at once must never have the same ID.
const ProcessIDVariable = "KUBELETSIM_PROCESS_ID"

// NewProcessID returns an ID that tells a process from the others of its group.
func NewProcessID() string { return strings.ToLower(rand.Text()[:8]) }
