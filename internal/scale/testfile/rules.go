package testfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Rules say how a load is disturbed, and when a controller has dealt with that.
type Rules struct {
	// Watch has the resources that the expressions can see, by their names. Pods are among them.
	Watch map[string]schema.GroupVersionResource
	// Converged holds for a copy that is at rest.
	Converged *Expression
	// Disturbances are taken in turn.
	Disturbances []Disturbance

	// sizes compiles what is evaluated once for a load, and moves what is evaluated for a copy.
	sizes, moves *compiler
}

// Disturbance is something that is done to a copy, and perhaps later undone.
type Disturbance struct {
	Do   *Move
	Undo *Move
}

// Move is a few requests, and what must come of them.
type Move struct {
	Name     string
	Requests []Request
	// Cued holds from when the controller can act, which may have to wait for a kubelet. It then waits for Allow by design.
	Cued, Allow *Expression
	// Reacted holds from the controller's first move. Without it no reaction is timed.
	Reacted   *Expression
	Converged *Expression
}

// Verb is what a Request does.
type Verb int

// The verbs.
const (
	Patch Verb = iota
	Delete
	Create
)

// Request is one write to the API server.
type Request struct {
	Verb Verb
	// Target gives the object of a Patch or a Delete, and Resource names the watched resource of a Create.
	Target   *Expression
	Resource string
	// Subresource is "status", or empty.
	Subresource string
	// with is the patch or the new object, before its placeholders are filled.
	with any
}

// The variables that every expression has, and those of a copy. docs/test-files.md says what each holds.
var (
	sizeVariables = map[string]*cel.Type{
		"load": cel.IntType, "replicas": cel.IntType, "nodeCount": cel.IntType, "namespaceCount": cel.IntType, "index": cel.IntType,
		"group": cel.StringType, "run": cel.StringType,
	}
	copyVariables = map[string]*cel.Type{
		"target": cel.DynType, "previous": cel.DynType, "serial": cel.IntType, "ready": cel.IntType, "live": cel.IntType,
		"made": cel.IntType, "deleted": cel.IntType, "succeeded": cel.IntType, "failed": cel.IntType,
	}
)

func (t *Test) compile() (*Rules, error) {
	r := &Rules{Watch: map[string]schema.GroupVersionResource{"pods": {Version: "v1", Resource: "pods"}}}
	variables := maps.Clone(copyVariables)
	maps.Copy(variables, sizeVariables)
	for i, text := range t.spec.Watch {
		slash := strings.LastIndex(text, "/")
		version, err := schema.ParseGroupVersion(text[:max(slash, 0)])
		name := text[slash+1:]
		if err != nil || version.Version == "" || name == "" || variables[name] != nil {
			return nil, t.header.Errorf("watch[%d]: %s is no resource of its own; write its apiVersion and its plural, as in apps/v1/deployments", i, usertext.Quote(text))
		}
		r.Watch[name] = version.WithResource(name)
	}
	for name := range r.Watch {
		variables[name] = cel.ListType(cel.DynType)
	}

	var err error
	r.sizes, err = newCompiler(sizeVariables)
	if err == nil {
		r.moves, err = newCompiler(variables)
	}
	if err != nil {
		return nil, t.header.Errorf("%v", err)
	}
	r.Converged = r.moves.compile("converged", t.spec.Converged, cel.BoolType)
	for i, d := range t.spec.Disturbances {
		field := fmt.Sprintf("disturbances[%d]", i)
		name := usertext.Printable(cmp.Or(d.Name, field))
		compiled := Disturbance{Do: r.compileMove(field, name, d.moveSpec)}
		if d.Undo != nil {
			compiled.Undo = r.compileMove(field+".undo", "the undoing of "+name, *d.Undo)
		}
		r.Disturbances = append(r.Disturbances, compiled)
	}
	if r.moves.err != nil {
		return nil, t.header.Errorf("%v", r.moves.err)
	}
	return r, nil
}

func (r *Rules) compileMove(field, name string, m moveSpec) *Move {
	c := r.moves
	move := &Move{
		Name:      name,
		Cued:      c.compile(field+".cued", m.Cued, cel.BoolType),
		Allow:     c.compile(field+".allow", m.Allow, cel.DurationType),
		Reacted:   c.compile(field+".reacted", m.Reacted, cel.BoolType),
		Converged: cmp.Or(c.compile(field+".converged", m.Converged, cel.BoolType), r.Converged),
	}
	if len(m.Requests) == 0 {
		c.failf(field, "it has no requests; add one, as in requests: [{delete: 'pods[0]'}]")
	}
	for i, request := range m.Requests {
		move.Requests = append(move.Requests, r.compileRequest(fmt.Sprintf("%s.requests[%d]", field, i), request))
	}
	return move
}

func (r *Rules) compileRequest(field string, s requestSpec) Request {
	c := r.moves
	c.check(field+".with", s.With)
	request := Request{Resource: s.Create, Subresource: s.Subresource, with: s.With}
	verbs := slices.DeleteFunc([]string{s.Patch, s.Delete, s.Create}, func(text string) bool { return text == "" })
	_, watched := r.Watch[s.Create]
	switch {
	case len(verbs) != 1:
		c.failf(field, "give one of patch, delete and create")
	case (s.With == nil) != (s.Delete != ""):
		c.failf(field, "a patch and a create need a 'with', and a delete has none")
	case s.Subresource != "" && s.Patch == "":
		c.failf(field+".subresource", "only a patch has one; leave it out")
	case s.Patch != "":
		request.Verb = Patch
		request.Target = c.compile(field+".patch", s.Patch, cel.DynType)
	case s.Delete != "":
		request.Verb = Delete
		request.Target = c.compile(field+".delete", s.Delete, cel.DynType)
	case !watched:
		c.failf(field+".create", "%s is not among the watched resources; %s", usertext.Quote(s.Create), usertext.Suggest(s.Create, slices.Sorted(maps.Keys(r.Watch))))
	default:
		request.Verb = Create
	}
	return request
}
