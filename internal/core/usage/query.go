package usage

import (
	"net/url"
	"strconv"
)

// Path is where a simulator answers a Query, with one Node on each line. It is served only through the tunnel.
const Path = "/stats/usage"

// Query asks a simulator for the readings of many nodes at once.
type Query struct {
	// Nodes is empty for all.
	Nodes []string
	// Pods asks for the nodes' pods too: those of Namespace, or with "" all.
	Pods      bool
	Namespace string
}

// Encode returns the query of a URL.
func (q Query) Encode() string {
	return url.Values{"node": q.Nodes, "pods": {strconv.FormatBool(q.Pods)}, "namespace": {q.Namespace}}.Encode()
}

// ParseQuery is the inverse of Encode.
func ParseQuery(values url.Values) Query {
	return Query{Nodes: values["node"], Pods: values.Get("pods") == "true", Namespace: values.Get("namespace")}
}
