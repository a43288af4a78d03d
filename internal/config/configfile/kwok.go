package configfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// KWOK is what KWOK's documents in the config files say.
type KWOK struct {
	Options []Option
	// Notes name what is ignored, each as "file:line: text".
	Notes []string
}

// Option is one of a KwokConfiguration's, which is the default of a flag.
type Option struct {
	Flag, Value string
	// Origin says where it is, as in "kwok.yaml:4: options.nodePort".
	Origin string
}

var kwokFlags = map[string]string{
	"cidr":                                  "cidr",
	"nodeIP":                                "node-ip",
	"nodeName":                              "node-name",
	"nodePort":                              "node-port",
	"nodeLeaseDurationSeconds":              "node-lease-duration-seconds",
	"serverAddress":                         "server-address",
	"tlsCertFile":                           "tls-cert-file",
	"tlsPrivateKeyFile":                     "tls-private-key-file",
	"manageAllNodes":                        "manage-all-nodes",
	"manageSingleNode":                      "manage-single-node",
	"manageNodesWithAnnotationSelector":     "manage-nodes-with-annotation-selector",
	"manageNodesWithLabelSelector":          "manage-nodes-with-label-selector",
	"disregardStatusWithAnnotationSelector": "disregard-status-with-annotation-selector",
	"disregardStatusWithLabelSelector":      "disregard-status-with-label-selector",
}

// kwokOnly are the options of KWOK v0.8.0 that mean nothing here.
var kwokOnly = []string{
	"enableCRDs", "enableDebuggingHandlers", "enableContentionProfiling", "enableProfilingHandler", "podPlayStageParallelism", "nodePlayStageParallelism",
	"nodeLeaseParallelism", "podsOnNodeSyncParallelism", "enablePodsOnNodeSyncListPager", "enablePodsOnNodeSyncStreamWatch",
}

// kwokTypes has the options that are not text.
var kwokTypes = map[string]string{"manageAllNodes": "boolean", "nodePort": "integer", "nodeLeaseDurationSeconds": "integer"}

// take reads KWOK's documents, and returns the others. A Stage is refused: to ignore it would change what pods do.
func (k *KWOK) take(documents []document) (others []document, _ error) {
	for _, d := range documents {
		group, _, _ := strings.Cut(d.text("apiVersion"), "/")
		switch kind := d.text("kind"); {
		case kind == "Stage":
			return nil, fmt.Errorf("%s: kubeletsim does not run KWOK's Stages, since the pod and node life cycles are built in. Leave out the stock ones; "+
				"their delay annotations and chaos labels work as they are. For delays and failures of your own, write rules such as "+
				"'rules: [{match: {labels: app=web}, set: {start-latency: 1s..5s, exit-code: 1@10%%}}]' (see docs/kwok.md)", d.at("kind"))
		case kind == "KwokConfiguration":
			k.noteUnknownFields(d)
			if err := k.readOptions(d); err != nil {
				return nil, err
			}
		case strings.HasSuffix(group, "kwok.x-k8s.io"):
			k.note(d.at(""), "ignoring KWOK's %s; docs/kwok.md says what takes its place", usertext.Quote(kind))
		default:
			others = append(others, d)
		}
	}
	return others, nil
}

func (k *KWOK) note(origin, format string, args ...any) {
	const most = 20
	if len(k.Notes) < most {
		k.Notes = append(k.Notes, origin+": "+fmt.Sprintf(format, args...))
	}
}

func (k *KWOK) noteUnknown(origin, name string, known []string) {
	k.note(origin, "ignoring the unknown field %s; %s", usertext.Quote(name), usertext.Suggest(name, known))
}

func (k *KWOK) noteUnknownFields(d document) {
	known := []string{"apiVersion", "kind", "metadata", "options"}
	for _, name := range slices.Sorted(maps.Keys(d.fields)) {
		if name == "tracing" {
			k.note(d.at(name), "ignored, since kubeletsim sends no traces")
		} else if !slices.Contains(known, name) && !strings.HasPrefix(name, anchorPrefix) {
			k.noteUnknown(d.at(name), name, known)
		}
	}
}

func (k *KWOK) readOptions(d document) error {
	var options map[string]yaml.Node
	if node, found := d.fields["options"]; found && node.Decode(&options) != nil {
		return fmt.Errorf("%s: not a map with each key once; write it like options: {manageAllNodes: true}", d.at("options"))
	}
	var ignored []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		node := options[name]
		path := config.Path{"options", name}
		origin := fmt.Sprintf("%s:%d: %s", d.file, node.Line, path)
		switch {
		case slices.Contains(kwokOnly, name):
			ignored = append(ignored, name)
		case kwokFlags[name] == "":
			k.noteUnknown(origin, name, append(slices.Sorted(maps.Keys(kwokFlags)), kwokOnly...))
		case !isNull(&node):
			c := converter{lines: map[string]int{}}
			value := c.convert(&node, &jsonschema.Schema{Type: kwokTypes[name]}, path)
			if c.errs != nil {
				return fmt.Errorf("%s: %s", origin, c.errs[0].Message)
			}
			k.Options = append(k.Options, Option{Flag: kwokFlags[name], Value: fmt.Sprint(value), Origin: origin})
		}
	}
	if ignored != nil {
		k.note(d.at("options"), "ignoring %s, which only KWOK has a use for", strings.Join(ignored, ", "))
	}
	return nil
}
