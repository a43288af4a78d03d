// Package testfile reads scale tests. A test is a file: a ScaleTest, which says how its load is
// disturbed and what counts as reacted and as converged, and the objects of one unit of that load.
package testfile

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

const (
	apiVersion = "kubeletsim.dev/v1"
	kind       = "ScaleTest"
)

// Test is a file's ScaleTest, and its objects.
type Test struct {
	metav1.TypeMeta `json:",inline"`

	Name  string `json:"name"`
	About string `json:"about"`
	// Unit is what the load counts, in the plural.
	Unit string `json:"unit"`
	// Queues are the work queues of the controllers under test.
	Queues []string `json:"queues"`
	// Rate and Replicas are the defaults of the flags, or 0.
	Rate     float64 `json:"rate"`
	Replicas int     `json:"replicas"`

	// Storage and MetricsAPI are what it needs of the cluster.
	Storage    bool `json:"storage"`
	MetricsAPI bool `json:"metricsAPI"`
	// SameNodes is true if every unit has a pod on each of the first few nodes.
	SameNodes bool `json:"sameNodes"`
	// OwnNamespace gives each unit a namespace.
	OwnNamespace bool `json:"ownNamespace"`
	// FailsNodes is true if the load is the percentage of the nodes that fail. There are
	// then as many units as the flag --replicas says, and each has a replica for each node.
	FailsNodes bool `json:"failsNodes"`

	// Watch names the kinds that the conditions look at, beyond pods and the unit's own objects.
	Watch []metav1.TypeMeta `json:"watch"`
	// Disturbances are taken in turn. Converged says when a unit is at rest.
	Disturbances []*Disturbance `json:"disturbances"`
	Converged    *Expression    `json:"converged"`
	// Controller, if set, is under test in place of the controller manager.
	Controller *Controller `json:"controller"`

	// Source is the file.
	Source  []byte `json:"-"`
	objects []manifest.Object
}

// Disturbance is something that is done to one unit.
type Disturbance struct {
	Name string `json:"name"`
	// Undoes names an earlier one. It goes to a unit that has had that one, so that the load keeps its size.
	Undoes string `json:"undoes"`
	// Target is the kind of the object that it is done to. By default that is the kind of the file's first object.
	Target string `json:"target"`

	// It does one of these. Patch is a merge patch, and Restore makes the unit's missing objects again.
	Patch       map[string]any `json:"patch"`
	Subresource string         `json:"subresource"`
	Delete      bool           `json:"delete"`
	Restore     bool           `json:"restore"`

	// Cued says when the controller can first act, if that is later than the request. Allowance is how long it then waits by design.
	Cued      *Expression `json:"cued"`
	Allowance *Expression `json:"allowance"`
	// Reacted says when it has made its first move.
	Reacted *Expression `json:"reacted"`
	// Converged, if set, takes the place of the test's.
	Converged *Expression `json:"converged"`

	// Opposite is the disturbance that this one undoes, or is undone by.
	Opposite *Disturbance `json:"-"`
}

// Controller is a program of the user's.
type Controller struct {
	Command []string `json:"command"`
	// Metrics and Pprof are the addresses at which it serves those, if it does.
	Metrics string `json:"metrics"`
	Pprof   string `json:"pprof"`
	// CRDFiles are read into CRDs.
	CRDFiles []string          `json:"crds"`
	CRDs     []manifest.Object `json:"-"`
	// Dir is the folder of the test's file, from which its paths start.
	Dir string `json:"-"`
}

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// Builtin returns the tests that come with the program, by name.
func Builtin() []*Test { return builtin() }

var builtin = sync.OnceValue(func() (tests []*Test) {
	paths, _ := fs.Glob(builtinFiles, "builtin/*.yaml") // The pattern is valid.
	for _, path := range paths {
		source, _ := builtinFiles.ReadFile(path) // It has just been listed.
		test, err := parse(filepath.Base(path), source)
		if err != nil {
			panic(err)
		}
		tests = append(tests, test)
	}
	return tests
})

// Load returns the built-in test of that name, or else reads a file.
func Load(nameOrPath string) (*Test, error) {
	var names []string
	for _, test := range Builtin() {
		if test.Name == strings.ToLower(nameOrPath) {
			return test, test.compile()
		}
		names = append(names, test.Name)
	}
	file, err := os.Open(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(nameOrPath, "./") {
		return nil, fmt.Errorf("%s is no test; %s", usertext.Quote(nameOrPath), usertext.Suggest(nameOrPath, names))
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name a test's file, or one of %s", err, strings.Join(names, ", "))
	}
	defer func() { _ = file.Close() }() // It is only read.
	const mostBytes = 16 << 20
	source, err := io.ReadAll(io.LimitReader(file, mostBytes))
	if err != nil {
		return nil, err
	}
	if len(source) == mostBytes {
		return nil, fmt.Errorf("%s is larger than 16 MiB; a test has the objects of only one unit", nameOrPath)
	}
	test, err := parse(nameOrPath, source)
	if err != nil {
		return nil, err
	}
	err = test.compile()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOrPath, err)
	}
	return test, test.readDefinitions(filepath.Dir(nameOrPath))
}

func parse(name string, source []byte) (*Test, error) {
	var test *Test
	var objects []manifest.Object
	err := manifest.EachIn(name, source, func(o manifest.Object) (err error) {
		switch {
		case o.GetKind() != kind:
			objects = append(objects, o)
		case test != nil:
			err = o.Place.Errorf("this is a second %s; give each test a file of its own", kind)
		default:
			test, err = decode(o)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if test == nil || !slices.ContainsFunc(objects, isOfUnit) {
		return nil, fmt.Errorf("%s needs a %s and the objects of one unit of load; 'scale show deployments' prints an example", name, kind)
	}
	test.Source = source
	test.objects = objects
	return test, nil
}

func isDefinition(o manifest.Object) bool { return o.GetKind() == "CustomResourceDefinition" }

func isOfUnit(o manifest.Object) bool { return !isDefinition(o) && o.GetKind() != "Namespace" }

func decode(o manifest.Object) (*Test, error) {
	if o.GetAPIVersion() != apiVersion {
		return nil, o.Place.Errorf("this release reads a %s of %s, and not of %s; correct it, or use a newer release", kind, apiVersion, o.GetAPIVersion())
	}
	encoded, err := json.Marshal(o.Object)
	if err != nil {
		return nil, o.Place.Errorf("%v", err)
	}
	var test Test
	unknown, err := strictjson.UnmarshalStrict(encoded, &test)
	err = errors.Join(append(unknown, err)...)
	if err == nil {
		err = test.check()
	}
	if err != nil {
		return nil, o.Place.Errorf("%v", err)
	}
	return &test, nil
}

// validName keeps a test's name fit for that of a folder.
var validName = regexp.MustCompile(`^[a-zA-Z0-9][-\w.]{0,62}$`)

func (t *Test) check() error {
	switch {
	case !validName.MatchString(t.Name):
		return errors.New("name must be a word of letters, digits and dashes, such as widgets")
	case t.Unit == "" || t.Unit != usertext.Printable(t.Unit):
		return errors.New("unit must say what the load counts, such as Widgets")
	case t.Converged == nil:
		return errors.New("converged is missing; give the condition under which a unit is at rest")
	case len(t.Disturbances) == 0:
		return errors.New("disturbances is empty; give at least one")
	case t.Controller != nil && len(t.Controller.Command) == 0:
		return errors.New("controller.command is empty; give the program and its arguments")
	}
	for i, d := range t.Disturbances {
		if d == nil || d.Name == "" {
			return fmt.Errorf("disturbances[%d] needs a name", i)
		}
		err := d.check(t.Disturbances[:i])
		if err != nil {
			return fmt.Errorf("disturbance %s: %w", d.Name, err)
		}
	}
	return nil
}

// check also ties the disturbance to the earlier one that it undoes.
func (d *Disturbance) check(earlier []*Disturbance) error {
	actions := slices.DeleteFunc([]bool{d.Patch != nil, d.Delete, d.Restore}, func(given bool) bool { return !given })
	switch {
	case len(actions) != 1:
		return errors.New("give exactly one of patch, delete and restore")
	case d.Reacted == nil:
		return errors.New("reacted is missing; give the condition that shows the controller's first move")
	case d.Undoes == "":
		return nil
	}
	i := slices.IndexFunc(earlier, func(other *Disturbance) bool { return other.Name == d.Undoes && other.Opposite == nil })
	if i < 0 {
		return fmt.Errorf("it undoes %s; name an earlier disturbance that no other undoes", d.Undoes)
	}
	d.Opposite = earlier[i]
	earlier[i].Opposite = d
	return nil
}

// compile is left until a test is used, so that listing the built-in ones costs no command any time.
func (t *Test) compile() error {
	err := t.Converged.compile("converged", boolean)
	for _, d := range t.Disturbances {
		in := "disturbance " + d.Name + ": "
		err = errors.Join(err, d.Cued.compile(in+"cued", boolean), d.Allowance.compile(in+"allowance", duration),
			d.Reacted.compile(in+"reacted", boolean), d.Converged.compile(in+"converged", boolean), checkPlaceholders(in+"patch", d.Patch))
	}
	return err
}

func (t *Test) readDefinitions(dir string) error {
	c := t.Controller
	if c == nil {
		return nil
	}
	c.Dir = dir
	for _, path := range c.CRDFiles {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		err := c.ReadCRDs(path)
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadCRDs adds the definitions in a file.
func (c *Controller) ReadCRDs(path string) error {
	return manifest.Each(path, func(o manifest.Object) error {
		if !isDefinition(o) {
			return o.Errorf("a controller's CRDs must all be CustomResourceDefinitions; put other objects in the test's file")
		}
		c.CRDs = append(slices.Clip(c.CRDs), o)
		return nil
	})
}
