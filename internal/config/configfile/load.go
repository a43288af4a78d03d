// Package configfile reads the files that --config names into a config.Config.
// It checks their form, and keeps the lines for the mistakes that Resolve finds.
package configfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// File is what the config files say.
type File struct {
	Config config.Config
	KWOK   KWOK

	// name is that of the file with the Config, and lines has the line of each of its values.
	name  string
	lines map[string]int
}

// Origin says where a value is, as in "sim.yaml:3: groups[0].cpu". For one that is left out it has the line of what should hold it.
func (f *File) Origin(path config.Path) string {
	if line, found := config.Nearest(f.lines, path); found {
		return fmt.Sprintf("%s:%d: %s", f.name, line, path)
	}
	return path.String()
}

// Has reports whether the file gives a value.
func (f *File) Has(path config.Path) bool {
	_, found := f.lines[path.String()]
	return found
}

// Load reads config files. The path "-" is standard input. An empty file is valid, and sets
// nothing. Of several that have a Config the last one counts; KWOK's documents may be in any.
func Load(paths ...string) (*File, error) {
	file := &File{}
	decided := false
	for _, path := range slices.Backward(paths) {
		documents, err := readDocuments(path)
		if err != nil && decided {
			file.KWOK.Notes = append(file.KWOK.Notes, "ignoring a --config that a later one replaces: "+err.Error())
			continue
		} else if err != nil {
			return nil, err
		}
		var kwok KWOK
		ours, err := kwok.take(documents)
		if err != nil {
			return nil, err
		}
		file.KWOK.Options = append(kwok.Options, file.KWOK.Options...)
		file.KWOK.Notes = append(kwok.Notes, file.KWOK.Notes...)
		if onlyKWOK := len(documents) > 0 && len(ours) == 0; decided || onlyKWOK {
			continue
		}
		decided = true
		if err := file.decode(ours); err != nil {
			return nil, err
		}
	}
	return file, nil
}

func (f *File) decode(documents []document) error {
	for _, d := range documents {
		if err := checkHeader(d); err != nil {
			return err
		}
	}
	if len(documents) == 0 {
		return nil
	}
	if len(documents) > 1 {
		return fmt.Errorf("%s: a second document starts here; a config file has one, so merge it into the first", documents[1].at(""))
	}
	c := converter{lines: map[string]int{}}
	plain := c.convert(documents[0].root, schemaOfTypes(nil), nil)
	f.name = documents[0].file
	f.lines = c.lines
	if c.errs != nil {
		return errors.New(c.errs.Describe(f.Origin))
	}
	data, err := json.Marshal(plain)
	if err == nil {
		err = json.Unmarshal(data, &f.Config)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return nil
}

var laterVersion = regexp.MustCompile(`^kubeletsim\.dev/v([2-9]|[1-9][0-9]+)((alpha|beta)[0-9]+)?$`)

// checkHeader comes before decoding, so that a file of another version or kind
// is not blamed for its fields.
func checkHeader(d document) error {
	version, kind := d.text("apiVersion"), d.text("kind")
	_, hasClusters := d.fields["clusters"]
	switch {
	case laterVersion.MatchString(version):
		return fmt.Errorf("%s: %s is newer than this kubeletsim, which reads %s; upgrade kubeletsim", d.at("apiVersion"), usertext.Quote(version), config.APIVersion)
	case kind != "" && kind != config.Kind:
		return fmt.Errorf("%s: found %s; a kubeletsim config file is of kind %s", d.at("kind"), usertext.Quote(kind), config.Kind)
	case version == "v1" && hasClusters:
		return fmt.Errorf("%s: this is a kubeconfig; pass it with --kubeconfig", d.at(""))
	case version != "" && version != config.APIVersion:
		return fmt.Errorf("%s: found %s; write %s", d.at("apiVersion"), usertext.Quote(version), config.APIVersion)
	}
	return nil
}

// Marshal returns a config file that Load reads as the same Config. It is how one process hands its settings to another.
func Marshal(c config.Config) ([]byte, error) {
	c.APIVersion = config.APIVersion
	c.Kind = config.Kind
	return json.MarshalIndent(c, "", "  ")
}
