package fakeruntime

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// ConfigMaps, Secrets and a pod's labels can change while a container runs, and
// nobody keeps their old content. The one thing of ours that outlasts the process
// and costs no request is the container's ID. So its second half holds a memo.

// memo is what the next process needs to know about the start of an instance. It gives no value of a Secret away.
type memo struct {
	// Version is memoVersion. Any other value means that the ID holds no memo.
	Version [3]byte
	// Code and Millis are how the command is going to end, and after how long. Millis is 0 if that was not foreseen.
	Code   uint8
	Millis uint32
	// Variables and Files are digests of the environment and of the projected volumes.
	Variables, Files uint32
}

var memoVersion = [3]byte{'m', 'm', 1}

const memoOffset = 16

// scrambled hides or reveals a memo, so that the ID looks as random as a real one.
func (id ID) scrambled() ID {
	key := draw.Key(binary.BigEndian.Uint64(id[:]))
	for i := memoOffset; i < len(id); i++ {
		id[i] ^= byte(key.N(uint64(i)).Uint64())
	}
	return id
}

// comparison is how an input compares with what the instance started with.
type comparison uint8

const (
	same comparison = iota
	// unsure means that no memo tells. Today's input is then the best guess.
	unsure
	changed
)

func compare(then, now uint32) comparison {
	if then == now {
		return same
	}
	return changed
}

// mayChange reports whether a variable's value comes from anything but the pod's immutable fields.
func mayChange(e v1.EnvVar) bool {
	switch from := e.ValueFrom; {
	case from == nil:
		return strings.Contains(e.Value, "$(")
	case from.FieldRef != nil:
		return strings.HasSuffix(from.FieldRef.FieldPath, "]") // It names a label or an annotation.
	default:
		return true
	}
}

func (c *Container) variablesMayChange() bool {
	return len(c.Spec.EnvRefs) > 0 || slices.ContainsFunc(c.Spec.Env, mayChange)
}

// projections returns the volumes that the command could read and that can change, which leaves out the token's.
func (c *Container) projections() (volumes []*podspec.Volume) {
	if c.Spec.Program != nil && c.Spec.Program.Origin() != shell.FromCommand {
		return nil
	}
	for _, mount := range c.Spec.VolumeMounts {
		v := c.pod.volumeSpec(mount.Name)
		if v != nil && v.Projections != nil && !v.IsToken() {
			volumes = append(volumes, v)
		}
	}
	return volumes
}

// digests sums up the instance's inputs as they are now. Of a Secret it takes the version, never the content.
func (c *Container) digests() (variables, files uint32) {
	p, scope := c.pod, c.pod.Scope()
	scope.EmptyDirs = noEmptyDirs{}
	scope.Objects = slices.Clone(p.Objects)
	for ref := range scope.Objects {
		if kind := p.Template.Refs[ref].Kind; kind != podspec.ConfigMap && kind != podspec.Services {
			scope.Objects[ref] = nil
		}
	}
	withVersions := func(key draw.Key, refs []int) draw.Key {
		for _, ref := range refs {
			if o := p.Object(ref); o != nil && o.Version != 0 {
				key = key.N(o.Version)
			}
		}
		return key
	}

	// An object that has gone leaves no variables and no files, which is a change too.
	env, _ := scope.Env(c.Spec)
	envKey := withVersions(0, c.Spec.EnvRefs)
	for _, pair := range podenv.List(env) {
		envKey = envKey.Of(pair)
	}
	var filesKey draw.Key
	for _, v := range c.projections() {
		filesKey = withVersions(filesKey, v.Refs)
		content, _ := scope.Files(v)
		for _, f := range content {
			filesKey = filesKey.Of(f.Path).Of(string(f.Data))
		}
	}
	return uint32(envKey.Uint64()), uint32(filesKey.Uint64())
}

// noEmptyDirs keeps what containers have written, which may be secret, out of a digest.
type noEmptyDirs struct{}

func (noEmptyDirs) ReadFile(string, string) (string, bool) { return "", false }
func (noEmptyDirs) Uncertain(string, int) bool             { return true }

func (c *Container) needsMemo() bool {
	return c.leavesDoubt() && (c.variablesMayChange() || len(c.projections()) > 0)
}

// writeMemo completes the ID of an instance that is about to start.
func (c *Container) writeMemo(program *shell.Program) {
	if !c.needsMemo() {
		return
	}
	m := memo{Version: memoVersion}
	m.Variables, m.Files = c.digests()
	if !c.isServer() && program.Origin() == shell.FromCommand && c.pod.runtime.affordsTrial(c.StartedAt) {
		recall := &shell.Recall{Replayed: true, Until: simtime.Never}
		exit, ends := c.tryOut(program, recall)
		millis := exit.At.Sub(c.StartedAt).Milliseconds()
		// It may have failed only for lack of a file that the real run will find.
		if ends && (exit.Code == 0 || !recall.Doubtful()) && millis <= math.MaxUint32 {
			m.Code, m.Millis = uint8(exit.Code), uint32(millis)
		}
	}
	_, _ = binary.Encode(c.ID[memoOffset:], binary.BigEndian, m) // It fits.
	c.ID = c.ID.scrambled()
}

// readMemo finds out whether the inputs of a restored instance are still those that it started with.
func (c *Container) readMemo() {
	if !c.needsMemo() {
		return
	}
	d, id := c.doubt, c.ID.scrambled()
	var m memo
	_, _ = binary.Decode(id[memoOffset:], binary.BigEndian, &m) // It fits.
	d.variables, d.files = unsure, unsure
	if m.Version == memoVersion {
		variables, files := c.digests()
		d.variables, d.files = compare(m.Variables, variables), compare(m.Files, files)
		end := c.StartedAt.Add(time.Duration(m.Millis) * time.Millisecond)
		if m.Millis > 0 && end >= d.alive {
			d.forecast = &shell.Exit{At: end, Code: int32(m.Code)}
		}
	}
	if c.Spec.ReadsEnvFile() {
		d.variables = max(d.variables, unsure)
	}
	d.VariablesChanged = d.variables != same && c.variablesMayChange()
	// The kubelet put variables into the command line itself.
	d.Guessed = d.VariablesChanged && c.Spec.Program == nil
}

// environment returns the instance's variables. Those whose first values are lost are unknown.
func (c *Container) environment(scope *podenv.Scope) map[string]string {
	// The kubelet checked them at the start. If an object has gone since, they are simply missing.
	env, _ := scope.Env(c.Spec)
	if c.doubt == nil || c.doubt.variables != changed {
		return env
	}
	bare := *scope
	bare.Objects = nil
	kept, err := bare.Env(c.Spec)
	if err != nil {
		kept = map[string]string{}
	}
	for name := range env {
		if _, ok := kept[name]; !ok {
			kept[name] = shell.UnknownValue
		}
	}
	for _, e := range c.Spec.Env {
		if mayChange(e) {
			kept[e.Name] = shell.UnknownValue
		}
	}
	return kept
}

// Trials take at most one part in trialRest of a group's time, and may be trialCredit ahead of that.
// They are not drawn from the budget of the pods, which would then be held back for our sake.
const trialRest, trialCredit = 20, 5 * time.Second

func (s *Shared) affordsTrial(now simtime.Time) bool {
	s.trialsOwedUntil = max(s.trialsOwedUntil, now)
	return s.trialsOwedUntil.Sub(now) < trialCredit
}

// tryOut runs the instance's command ahead of time, alone and on empty volumes, and returns its exit if it ends soon enough.
func (c *Container) tryOut(program *shell.Program, recall *shell.Recall) (shell.Exit, bool) {
	var sandbox shell.Sandbox
	options := c.startOptions(program)
	// The processes that it would see in other containers are unknown to a trial.
	options.NodeProcesses = c.pod.Template.Spec.HostPID || c.pod.Template.SharesProcesses() || c.Spec.Target != nil
	process := sandbox.Start(c.StartedAt, program, trialHost{c, recall}, options)
	for range trialSlices {
		sandbox.Advance(simtime.Never - 1)
	}
	exit, ended := process.Exit()
	c.pod.runtime.trialsOwedUntil = c.pod.runtime.trialsOwedUntil.Add(trialRest * sandbox.Unsettled())
	return exit, ended
}

// trialHost shows a command its container, with nothing in it that the command could change for others.
type trialHost struct {
	container *Container
	recall    *shell.Recall
}

// Describe implements shell.Host.
func (h trialHost) Describe() shell.Environment {
	e := h.container.Describe()
	e.Kubelet = nil
	e.Recall = h.recall
	for i := range e.Mounts {
		m := &e.Mounts[i]
		v := (*onDemand)(h.container).volumeAt(m.ID)
		if v.Projections == nil || v.IsToken() {
			m.Volume = shell.NewVolume(shell.VolumeOptions{Opaque: v.IsToken() || m.Volume.Opaque()})
			m.Rebuilt = true
		}
	}
	return e
}
