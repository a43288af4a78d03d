package shell

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
)

// variables lies over the container's environment, which is never copied.
type variables struct {
	own map[string]variable
	// size is the memory of own. It is shared when own is.
	size *int
	// shared is set while another process may hold own.
	shared bool
	// cleared hides the container's environment.
	cleared bool
}

type variable struct {
	value                   string
	set, exported, readOnly bool
	// detached is set once unset has cut it off from the container's variable of that name.
	detached bool
}

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// inherited looks a name up in the container's environment.
func (p *proc) inherited(name string) (string, bool) {
	if p.vars.cleared {
		return "", false
	}
	env := p.m.environment()
	p.m.charge(5 * len(env.Env))
	if value, ok := valueIn(env.Env, name); ok {
		return value, true
	}
	switch name {
	case "PATH":
		return defaultPath, true
	case "HOSTNAME":
		return env.Hostname, true
	case "HOME":
		if env.UID == 0 {
			return "/root", true
		}
		return "/", true
	}
	return "", false
}

func valueIn(pairs []string, name string) (string, bool) {
	for _, pair := range slices.Backward(pairs) {
		if len(pair) > len(name) && pair[len(name)] == '=' && strings.HasPrefix(pair, name) {
			return pair[len(name)+1:], true
		}
	}
	return "", false
}

func (p *proc) lookup(name string) (string, bool) {
	if v, ok := p.vars.own[name]; ok {
		return v.value, v.set
	}
	if name == "PWD" && p.sh != nil {
		return p.workingDir(), true
	}
	value, set := p.inherited(name)
	if !set && IsServiceVariable(name) {
		services, _ := p.serviceVariables()
		value, set = valueIn(services, name)
	}
	return p.recalledVariable(name, value, set)
}

func (p *proc) getenv(name string) string {
	value, _ := p.lookup(name)
	return value
}

// put stores v, or with present false removes p's own entry.
func (p *proc) put(name string, v variable, present bool) {
	if p.vars.shared || p.vars.own == nil {
		p.m.charge(300 + 60*len(p.vars.own))
		own := make(map[string]variable, len(p.vars.own)+1)
		maps.Copy(own, p.vars.own)
		size := ptr.Deref(p.vars.size, 0)
		p.vars.own, p.vars.size, p.vars.shared = own, &size, false
	}
	size := 0
	if old, ok := p.vars.own[name]; ok {
		size -= len(name) + len(old.value) + 8*itemOverhead
	}
	if present {
		checkSize(len(v.value))
		p.m.charge(50 + len(v.value)/4)
		v.value = strings.Clone(v.value) // or a short value could keep a long one alive
		p.vars.own[name] = v
		size += len(name) + len(v.value) + 8*itemOverhead
	} else {
		delete(p.vars.own, name)
	}
	*p.vars.size += size
	p.hold(max(size, -p.held))
}

// assign sets a variable, unless it is read-only.
func (p *proc) assign(name, value string, export bool) bool {
	v := p.vars.own[name]
	if v.readOnly {
		return false
	}
	v.value, v.set = value, true
	v.exported = v.exported || export || p.sh != nil && p.sh.options.has('a')
	p.put(name, v, true)
	return true
}

func (p *proc) unset(name string) { p.put(name, variable{detached: true}, true) }

// remember returns a function that restores the variable to what it is now.
func (p *proc) remember(name string) func() {
	v, present := p.vars.own[name]
	size := len(v.value) + 4*itemOverhead
	p.hold(size)
	return func() {
		p.hold(-size)
		p.put(name, v, present)
	}
}

func (p *proc) isExported(name string, v variable) bool {
	if v.exported || v.detached {
		return v.exported
	}
	_, ok := p.inherited(name)
	return ok
}

// dropUnexported leaves what a new program inherits.
func (p *proc) dropUnexported() {
	for name, v := range p.vars.own {
		if !p.isExported(name, v) {
			p.put(name, variable{detached: true}, v.detached)
		} else if v.readOnly {
			v.readOnly = false
			p.put(name, v, true)
		}
	}
}

// environ returns the exported variables, over those of services, as sorted NAME=value pairs.
func (p *proc) environ(services []string) []string {
	values := map[string]string{}
	if env := p.m.environment(); !p.vars.cleared {
		p.m.charge(200 * (len(services) + len(env.Env)))
		for _, name := range [...]string{"PATH", "HOSTNAME", "HOME"} {
			values[name], _ = p.inherited(name)
		}
		for _, pair := range slices.Concat(services, env.Env) {
			name, value, _ := strings.Cut(pair, "=")
			values[name] = value
		}
	}
	p.m.charge(200 * len(p.vars.own))
	for name, v := range p.vars.own {
		if _, inherited := values[name]; v.set && (v.exported || inherited && !v.detached) {
			values[name] = v.value
		} else {
			delete(values, name)
		}
	}
	pairs := make([]string, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		p.m.charge(len(values[name]))
		pairs = append(pairs, name+"="+values[name])
	}
	return pairs
}
