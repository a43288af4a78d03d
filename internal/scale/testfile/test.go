// Package testfile reads scale tests. A test is a file: one document that says how its load is
// disturbed and when a controller has dealt with that, and then the objects of one unit of load.
// The built-in tests are such files. docs/test-files.md describes the format.
package testfile

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Test is one thing that can grow.
type Test struct {
	Name, About, Unit string
	// Source is the file.
	Source []byte
	// Queues are the work queues of the controllers under test.
	Queues []string
	// Storage and MetricsAPI are true if it needs the simulated CSI driver, or metrics.k8s.io.
	Storage, MetricsAPI bool
	// FailsNodes is true if the load is the percentage of the nodes whose kubelets stop at once.
	FailsNodes bool
	// Rate and Replicas are the defaults of those flags, or 0.
	Rate     float64
	Replicas int
	// Controller, if set, is under test in place of the controller manager.
	Controller *Controller

	spec spec
	// header is the document that spec came from, and objects are the others.
	header  manifest.Object
	objects []manifest.Object
	// rules compiles the expressions when they are first needed.
	rules func() (*Rules, error)
}

// Controller is a user's own.
type Controller struct {
	// Command is run in Dir.
	Command []string
	Dir     string
	CRDs    []manifest.Object
	// Metrics and Pprof are its addresses, if it has them.
	Metrics, Pprof string
}

// ReadCRDs adds the definitions in a file.
func (c *Controller) ReadCRDs(path string) error {
	return manifest.Each(path, func(o manifest.Object) error {
		if o.GetKind() != "CustomResourceDefinition" {
			return o.Errorf("a controller's CRDs must all be CustomResourceDefinitions; put other objects in the test's file")
		}
		c.CRDs = append(slices.Clip(c.CRDs), o)
		return nil
	})
}

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// Builtin returns the tests that need no file of the user's, by name.
func Builtin() []*Test { return builtin() }

var builtin = sync.OnceValue(func() (tests []*Test) {
	// The files are part of the program, and a test reads them all, so an error here is a fault of the build.
	paths, _ := fs.Glob(builtinFiles, "builtin/*.yaml")
	for _, path := range paths {
		source, _ := builtinFiles.ReadFile(path)
		test, err := parse(filepath.Base(path), source)
		if err != nil {
			panic(err)
		}
		tests = append(tests, test)
	}
	return tests
})

// Load returns the built-in test of that name, or else reads the file.
func Load(nameOrPath string) (*Test, error) {
	var names []string
	for _, test := range Builtin() {
		if test.Name == nameOrPath {
			return test, nil
		}
		names = append(names, test.Name)
	}
	const mostBytes = 16 << 20
	info, err := os.Stat(nameOrPath)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no test or file %s; %s", usertext.Quote(nameOrPath), usertext.Suggest(nameOrPath, names))
	case err == nil && (!info.Mode().IsRegular() || info.Size() > mostBytes):
		return nil, fmt.Errorf("%s is not a plain file of up to 16 MiB; name a test's file", usertext.Quote(nameOrPath))
	}
	source, err := os.ReadFile(nameOrPath)
	if err != nil {
		return nil, fmt.Errorf("cannot read the test: %w", err)
	}
	test, err := parse(nameOrPath, source)
	if err != nil {
		return nil, err
	}
	// Expressions are compiled when they are needed. A mistake in one must show before a cluster is started.
	_, err = test.rules()
	return test, err
}

func parse(path string, source []byte) (*Test, error) {
	var documents []manifest.Object
	err := manifest.EachIn(path, source, func(o manifest.Object) error {
		documents = append(documents, o)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 || documents[0].GetKind() != Kind {
		return nil, fmt.Errorf("%s does not start with a document of kind %s; 'kubeletsim-cluster scale show deployments' prints a test to start from", path, Kind)
	}
	t := &Test{Source: source, header: documents[0], objects: documents[1:]}
	t.rules = sync.OnceValues(t.compile)
	err = t.decodeHeader()
	if err != nil {
		return nil, err
	}
	s := &t.spec
	t.Name = s.Metadata.Name
	t.About = usertext.Printable(s.About)
	t.Unit = usertext.Printable(cmp.Or(s.Unit, "copies"))
	t.Queues = s.Queues
	t.Storage = s.Storage
	t.MetricsAPI = s.MetricsAPI
	t.FailsNodes = s.FailsNodes
	t.Rate = s.Rate
	t.Replicas = s.Replicas
	if s.Controller != nil {
		t.Controller = &Controller{Command: s.Controller.Command, Dir: filepath.Dir(path), Metrics: s.Controller.Metrics, Pprof: s.Controller.Pprof}
		for _, o := range t.objects {
			if o.GetKind() == "CustomResourceDefinition" {
				t.Controller.CRDs = append(t.Controller.CRDs, o)
			}
		}
	}
	return t, nil
}

// longestResyncSeconds keeps a controller's period of hours from holding a step up. So rare a pass is in few rounds.
const longestResyncSeconds = 600

func (t *Test) decodeHeader() error {
	header, s := t.header, &t.spec
	if header.GetAPIVersion() != APIVersion {
		return header.Errorf("its apiVersion is %s, and this kubeletsim reads %s; write that, or upgrade kubeletsim", usertext.Quote(header.GetAPIVersion()), APIVersion)
	}
	data, err := json.Marshal(header.Object)
	if err != nil {
		return header.Errorf("%v", err)
	}
	unknown, err := strictjson.UnmarshalStrict(data, s)
	switch {
	case err != nil:
		return header.Errorf("%s; an expression is text, so put quotes around one such as \"1\" or \"true\"", strings.TrimPrefix(err.Error(), "json: "))
	case len(unknown) > 0:
		return header.Errorf("%v; docs/test-files.md lists the fields", unknown[0])
	case len(validation.IsDNS1123Label(s.Metadata.Name)) > 0:
		return header.Errorf("metadata.name starts the name of the reports' folder; give one of lower-case letters, digits and hyphens")
	case s.Rate < 0 || s.Replicas < 0:
		return header.Errorf("rate and replicas cannot be negative; leave them out for the defaults")
	case s.ResyncSeconds < 0 || s.ResyncSeconds > longestResyncSeconds:
		return header.Errorf("each step waits twice for resyncSeconds; give from 1 to %d, or leave it out", longestResyncSeconds)
	case len(t.objects) == 0:
		return header.Errorf("the test has no load; add the objects of one unit of it, each after a line of ---")
	case len(s.Disturbances) == 0:
		return header.Errorf("the test has no disturbances; add one")
	case s.Converged == "":
		return header.Errorf("the test does not say when a copy has converged; add an expression, as in converged: ready == replicas")
	}
	return nil
}
