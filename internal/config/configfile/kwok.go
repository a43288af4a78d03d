package configfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/config/userfile"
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
	document    *userfile.Node
	name        string
}

// Errorf returns an error with the option's line.
func (o Option) Errorf(format string, args ...any) error {
	return o.document.Errorf(userfile.Path{"options", o.name}, format, args...)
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

// take reads KWOK's documents, and returns the others. A Stage is left to be refused: to ignore it would change what pods do.
func (k *KWOK) take(docs []*userfile.Node) (others []*userfile.Node, _ error) {
	for _, doc := range docs {
		group, _, _ := strings.Cut(doc.Get("apiVersion").Text(), "/")
		switch kind := doc.Get("kind").Text(); {
		case kind == "KwokConfiguration":
			if err := k.read(doc); err != nil {
				return nil, err
			}
		case kind != "Stage" && strings.HasSuffix(group, "kwok.x-k8s.io"):
			k.note(doc, nil, "ignoring KWOK's %s; docs/kwok.md says what takes its place", usertext.Quote(kind))
		default:
			others = append(others, doc)
		}
	}
	return others, nil
}

func (k *KWOK) note(doc *userfile.Node, path userfile.Path, format string, args ...any) {
	if len(k.Notes) < maxErrors {
		k.Notes = append(k.Notes, doc.Errorf(path, format, args...).Error())
	}
}

func (k *KWOK) read(doc *userfile.Node) error {
	unknown := func(path userfile.Path, name string, known []string) {
		k.note(doc, path, "ignoring the unknown field %s; %s", usertext.Quote(name), usertext.Suggest(name, known))
	}
	for _, name := range doc.Keys() {
		if known := []string{"apiVersion", "kind", "metadata", "options"}; name == "tracing" {
			k.note(doc, userfile.Path{name}, "ignored, since kubeletsim sends no traces")
		} else if !slices.Contains(known, name) && !strings.HasPrefix(name, "x-") {
			unknown(userfile.Path{name}, name, known)
		}
	}
	options := doc.Get("options")
	if options != nil && !options.IsMap() {
		return doc.Errorf(userfile.Path{"options"}, "not a map; write it like options: {manageAllNodes: true}")
	}
	var ignored []string
	for _, name := range options.Keys() {
		switch value := options.Get(name); {
		case slices.Contains(kwokOnly, name):
			ignored = append(ignored, name)
		case kwokFlags[name] == "":
			unknown(userfile.Path{"options", name}, name, append(slices.Sorted(maps.Keys(kwokFlags)), kwokOnly...))
		case value != nil:
			o := Option{Flag: kwokFlags[name], document: doc, name: name}
			if err := o.decode(value); err != nil {
				return err
			}
			k.Options = append(k.Options, o)
		}
	}
	if ignored != nil {
		k.note(doc, userfile.Path{"options"}, "ignoring %s, which only KWOK has a use for", strings.Join(ignored, ", "))
	}
	return nil
}

// decode goes by the option's type, so that it may be spelt in all the ways that the fields of a Config may.
func (o *Option) decode(value *userfile.Node) (err error) {
	switch o.name {
	case "manageAllNodes":
		var on bool
		_, err = value.Decode(&on)
		o.Value = strconv.FormatBool(on)
	case "nodePort", "nodeLeaseDurationSeconds":
		var number int
		_, err = value.Decode(&number)
		o.Value = strconv.Itoa(number)
	default:
		_, err = value.Decode(&o.Value)
	}
	return err
}
