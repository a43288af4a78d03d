package shell

import (
	"io/fs"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Origin says where a Program's behaviour comes from.
type Origin uint8

const (
	// Unknown is a program that we know nothing of, and take to be healthy.
	Unknown Origin = iota
	// FromCommand is a command line that we evaluate.
	FromCommand
	// FromImage is a built-in image's own program.
	FromImage
)

// StartOptions are the settings of one run of a container.
type StartOptions struct {
	// UnknownRunTime is how long the unknown program that is the container's work runs
	// before it exits 0. simtime.Forever says that the container is meant to keep running.
	UnknownRunTime time.Duration
	// ServersStay is set if a well-known server runs until it is stopped, whatever UnknownRunTime says.
	ServersStay bool
	// Stdin is set if standard input stays open, so that a bare sh or cat waits.
	Stdin bool
	// TTY is set if the standard files are a terminal.
	TTY bool
	// ProcessesOf, if set, is the container of the same Sandbox whose PID namespace this one joins.
	ProcessesOf *Container
	// NodeProcesses is set if the container starts in the node's PID namespace.
	NodeProcesses bool
	// Key seeds $RANDOM and the like.
	Key draw.Key
}

// Host describes a container's surroundings. Describe is called at most once a
// container, and only when a command needs the answer.
type Host interface {
	Describe() Environment
}

// Environment is what a container's processes can see of their pod.
type Environment struct {
	Hostname, WorkingDir, TerminationMessagePath string
	// Env holds NAME=value pairs. Of two with one name, the later wins.
	Env          []string
	UID, GID     int64
	Groups       []int64
	ReadOnlyRoot bool
	Mounts       []Mount
	// Addresses are the pod's own, which count as localhost.
	Addresses []string
	// MoreVariables is set if Env may lack some, because an object that they come from was not read.
	MoreVariables bool
	// UserFromImage is set if the pod names no user, so that UID is a guess unless we know the image.
	UserFromImage bool
	// MemoryLimit, if not 0, bounds dd's block and a file in a memory-backed volume, in bytes.
	MemoryLimit int64
	// Kubelet may be nil.
	Kubelet Kubelet
	// Recall is nil unless a restart of the simulator has left something in doubt.
	Recall *Recall
}

// Mount shows a Volume, or the part of it at SubPath, at Path.
type Mount struct {
	Path, SubPath string
	Volume        *Volume
	// ID is what the Kubelet knows it by.
	ID       int32
	ReadOnly bool
	// Rebuilt is set if the volume may have held more before the simulator restarted.
	Rebuilt  bool
	followed bool
}

// VolumeOptions are the settings of a Volume.
type VolumeOptions struct {
	// Memory makes the volume a tmpfs.
	Memory bool
	// Capacity, if positive, is the size of that tmpfs, in bytes.
	Capacity int64
	// FSGroup, if set, owns the volume's files.
	FSGroup *int64
	// Opaque is for content that we cannot know: a hostPath, a claim, an image.
	Opaque bool
	// Shared is for a volume that other pods write to, without a Touch.
	Shared bool
}

// File is one file of a projected volume.
type File struct {
	Path string
	Data []byte
	Mode fs.FileMode
	UID  int64
	// Deferred is set if Data only stands in, and a reader gets the content from the Kubelet.
	Deferred bool
	// Own is set if Data was made for this volume, and so counts as its memory.
	Own bool
}

// Protocol is what a Request speaks.
type Protocol uint8

// The protocols of the kubelet's network probes.
const (
	TCP Protocol = iota
	HTTP
	GRPC
)

// Request is a network probe or an HTTP hook.
type Request struct {
	Protocol Protocol
	Port     int32
	// Path may hold a query. Service is for GRPC.
	Path, Service string
	TLS           bool
	// fromPeer is set if it comes from another pod, and relayed if a server makes it on behalf of a client.
	fromPeer, relayed bool
}

// Reply answers a Request.
type Reply struct {
	Refused bool
	// Status is the HTTP status. For GRPC, 200 is SERVING, 503 NOT_SERVING and
	// 404 an unknown service. It is 0, with the client's error in Body, if the
	// port is open but does not speak the protocol.
	Status         int
	Body, Location string
	// Delay is how long the answer takes: simtime.Forever if none comes.
	Delay time.Duration
	// Until is how long the same reply holds, unless Version changes. It is the
	// time of the request if asking has an effect.
	Until simtime.Time
}

// Exit is how a container ended.
type Exit struct {
	At        simtime.Time
	Code      int32
	OOMKilled bool
	// Message is the end of the termination message file, at most 4096 bytes.
	Message string
	// StartError, in runc's words, is set with code 128 if the command was not there to start.
	StartError string
}

// Signal is a Linux signal number.
type Signal uint8

// The signals that a runtime sends.
const (
	SIGKILL Signal = 9
	SIGTERM Signal = 15
)

// LogLine is one line of a container's output.
type LogLine struct {
	At simtime.Time
	// Text ends with its newline, unless the program wrote none.
	Text   string
	Stderr bool
}

// ExecResult is how an Exec ended.
type ExecResult struct {
	Code           int32
	Stdout, Stderr string
	// StartError, in runc's words, is set if the command could not be started.
	StartError string
	// Steady is set if the command changed nothing and read no clock or
	// randomness, so that it gives the same result until Version changes.
	Steady bool
}
