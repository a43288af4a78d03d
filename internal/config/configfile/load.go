package configfile

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/config/userfile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// document is a File under its header.
type document struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	// Schema points an editor to the JSON Schema.
	Schema string `json:"$schema,omitempty"`
	File
}

// Load reads and checks config files. The path "-" is standard input. An empty file is valid, and
// sets nothing. Of several that have a Config the last one counts; KWOK's documents may be in any.
func Load(paths ...string) (file *File, kwok KWOK, _ error) {
	for _, path := range slices.Backward(paths) {
		docs, err := userfile.Read(path)
		if err != nil && file != nil {
			kwok.Notes = append(kwok.Notes, "ignoring a --config that a later one replaces: "+err.Error())
			continue
		} else if err != nil {
			return nil, KWOK{}, err
		}
		var found KWOK
		others, err := found.take(docs)
		if stage := slices.IndexFunc(others, isStage); err == nil && stage >= 0 {
			err = checkHeader(others[stage])
		}
		if onlyKWOK := len(docs) > 0 && len(others) == 0; err == nil && file == nil && !onlyKWOK {
			file, err = fromDocuments(others)
		}
		if err != nil {
			return nil, KWOK{}, err
		}
		kwok = KWOK{append(found.Options, kwok.Options...), append(found.Notes, kwok.Notes...)}
	}
	return cmp.Or(file, &File{}), kwok, nil
}

func isStage(doc *userfile.Node) bool { return doc.Get("kind").Text() == "Stage" }

func fromDocuments(docs []*userfile.Node) (*File, error) {
	for _, n := range docs {
		if err := checkHeader(n); err != nil {
			return nil, err
		}
	}
	if len(docs) == 0 {
		return &File{}, nil
	}
	if len(docs) > 1 {
		return nil, docs[1].Errorf(nil, "a second document starts here; a config file has one, so merge it into the first")
	}
	// Keys that start with x- are a place to define anchors.
	root := docs[0].Without(func(key string) bool { return strings.HasPrefix(key, "x-") })
	var doc document
	unknown, err := root.Decode(&doc)
	var errs []error
	for _, e := range unknown {
		errs = append(errs, e)
	}
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	if err := check(&doc.File, root); err != nil {
		return nil, err
	}
	return &doc.File, nil
}

var laterVersion = regexp.MustCompile(`^kubeletsim\.dev/v([2-9]|[1-9][0-9]+)((alpha|beta)[0-9]+)?$`)

// checkHeader comes before decoding, so that a file of another version or kind
// is not blamed for its fields.
func checkHeader(n *userfile.Node) error {
	version, kind := n.Get("apiVersion").Text(), n.Get("kind").Text()
	switch {
	case laterVersion.MatchString(version):
		return n.Errorf(userfile.Path{"apiVersion"}, "%s is newer than this kubeletsim, which reads %s; upgrade kubeletsim", usertext.Quote(version), APIVersion)
	case kind == "Stage":
		return n.Errorf(userfile.Path{"kind"}, "kubeletsim does not run KWOK's Stages, since the pod and node life cycles are built in. Leave out the stock ones; "+
			"their delay annotations and chaos labels work as they are. For delays and failures of your own, write rules such as "+
			"'rules: [{match: {labels: app=web}, set: {start-latency: 1s..5s, exit-code: 1@10%%}}]' (see docs/kwok.md)")
	case kind != "" && kind != Kind:
		return n.Errorf(userfile.Path{"kind"}, "found %s; a kubeletsim config file is of kind %s", usertext.Quote(kind), Kind)
	case version == "v1" && n.Get("clusters") != nil:
		return n.Errorf(nil, "this is a kubeconfig; pass it with --kubeconfig")
	case version != "" && version != APIVersion:
		return n.Errorf(userfile.Path{"apiVersion"}, "found %s; write %s", usertext.Quote(version), APIVersion)
	}
	return nil
}
