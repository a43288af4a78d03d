package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Plan is the Config that the config files and the flags come to, and where each of its values came from.
type Plan struct {
	// Config may be changed before Resolve.
	Config config.Config
	// ConfigFiles are the paths that were read.
	ConfigFiles []string
	// Notes name the settings of KWOK's that are ignored.
	Notes []string

	// served holds the indexes of the groups that the flags are for.
	served []int
	file   *configfile.File
	// origins has the flag or KWOK's option that gave a value, by the value's path.
	origins map[string]string
}

// Plan reads the config files, and lays KWOK's options and the flags over them. It needs no cluster.
func (f *SimulatorFlags) Plan() (*Plan, error) {
	paths := configPaths(f.configFiles)
	file, err := configfile.Load(paths...)
	if err != nil {
		return nil, err
	}
	p := &Plan{Config: file.Config, ConfigFiles: paths, Notes: file.KWOK.Notes, file: file, origins: map[string]string{}}
	p.Config.LocalCluster = p.Config.LocalCluster || f.target == LocalCluster
	if err := p.chooseGroups(f.group, f.given("group")); err != nil {
		return nil, err
	}
	options := map[string]string{}
	if err := f.takeKWOK(file, options); err != nil {
		return nil, err
	}
	for _, s := range f.settings {
		if f.given(s.flag) {
			err = p.apply(s, "--"+s.flag, true)
		} else if origin, found := options[s.flag]; found {
			err = p.apply(s, origin, false)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := p.addDevices(f.devices); err != nil {
		return nil, err
	}
	return p, f.finishKWOK(p)
}

// chooseGroups serves the group that was named, or else all of the file's.
func (p *Plan) chooseGroups(name string, named bool) error {
	c := &p.Config
	if name == "" {
		return errors.New("--group is empty; give a name such as sim")
	}
	if len(c.Groups) == 0 {
		c.Groups = []config.Group{{Name: name}}
		p.origins["groups[0].name"] = "--group"
		// Such a file is for any group, so its faults may name some that this process does not have.
		for i, churn := range c.Faults {
			switch {
			case len(churn.Groups) == 0, slices.Contains(churn.Groups, name):
			case churn.Action.OfPods():
				c.Faults[i].PerPodHour = new(0.0)
			default:
				c.Faults[i].PerNodeHour = new(0.0)
			}
			c.Faults[i].Groups = nil
		}
	}
	var names []string
	for i := range c.Groups {
		group := &c.Groups[i]
		names = append(names, usertext.Printable(group.Name))
		if !named || group.Name == name {
			p.served = append(p.served, i)
			continue
		}
		// It stays in the list, so that mistakes in it are found, and the others keep their paths.
		group.Nodes = 0
		group.Adopt = config.Adoption{}
	}
	if p.served == nil {
		return fmt.Errorf("%s has no group %q; it has %s", strings.Join(p.ConfigFiles, " with "), name, strings.Join(names, ", "))
	}
	return nil
}

// apply fills a setting's field. A flag overrides the file; an option of KWOK's does not.
func (p *Plan) apply(s setting, origin string, overrides bool) error {
	if s.field[0] != "groups" {
		return p.fill(&p.Config, nil, s.field, s.value, origin, overrides)
	}
	if s.field[1] == "adopt" && len(p.served) > 1 && !reflect.ValueOf(s.value).Elem().IsZero() {
		return fmt.Errorf("%s: the config file has several groups; name the one that adopts Nodes with --group", origin)
	}
	for _, i := range p.served {
		if err := p.fill(&p.Config.Groups[i], config.Path{"groups", i}, s.field[1:], s.value, origin, overrides); err != nil {
			return err
		}
	}
	return nil
}

// fill decodes the value as JSON over what is there, so a map adds to the file's and anything else replaces it.
func (p *Plan) fill(target any, path config.Path, field []string, value any, origin string, overrides bool) error {
	for _, name := range field {
		path = path.At(name)
	}
	if !overrides && p.file.Has(path) {
		return nil
	}
	if entries, isMap := value.(*map[string]string); isMap {
		for key := range *entries {
			p.origins[path.At(key).String()] = origin + " " + usertext.Quote(key)
		}
	} else {
		p.origins[path.String()] = origin
	}
	for _, name := range slices.Backward(field) {
		value = map[string]any{name: value}
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}

// SetNodes gives each group that is served so many nodes.
func (p *Plan) SetNodes(count int) {
	for _, i := range p.served {
		p.Config.Groups[i].Nodes = count
	}
}

// Resolve is Config.Resolve, with each mistake traced to its flag or its line.
func (p *Plan) Resolve() (*config.Resolved, error) {
	resolved, err := p.Config.Resolve()
	if mistakes, ok := errors.AsType[config.Errors](err); ok {
		return nil, errors.New(mistakes.Describe(p.origin))
	}
	return resolved, err
}

func (p *Plan) origin(path config.Path) string {
	if origin, found := config.Nearest(p.origins, path); found {
		return origin
	}
	return p.file.Origin(path)
}
