// Package intercept gives a local process the place of a simulated pod's
// container: its identity, its variables, its volumes and its Services.
//
// What a pod says is not trusted. It cannot choose the program, and its files
// are never executable and stay in one folder.
package intercept

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/cluster/standin"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// Config says whose place to take.
type Config struct {
	// Cluster is the administrator's way to a local cluster, and Socket that cluster's egress socket.
	Cluster *rest.Config
	Socket  string
	// Target is a pod or a workload, such as "deployment/operator".
	Namespace, Target string
	// Container is empty for the pod's default one.
	Container string
	// Ports has the process's port for each of the pod's that differs.
	Ports map[int32]int32
	// Dir is an empty, private folder. The caller removes it after Close.
	Dir string
	// Note is told what the user should know.
	Note func(format string, args ...any)
}

// Session is a pod's place, taken.
type Session struct {
	Config
	client  kubernetes.Interface
	objects *apiclient.Objects
	server  netip.AddrPort
	// pod is its latest version. The session outlasts the pod.
	pod         *v1.Pod
	container   int
	allocatable []podspec.Amount
	// served is true if a Service selects the pod.
	served      bool
	certificate standin.Certificate
	// madeUp has what stands in for each Secret that has yet to be made.
	madeUp map[string]*podspec.Object
	tokens map[tokenKey]token
	// env and args are the container's, with the pod's own paths.
	env    map[string]string
	args   []string
	mounts []*mount
	// started is true once the files have been written.
	started bool

	claim   *net.UnixConn
	lasting context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Start takes the pod's Services, and writes its files, which then follow the
// cluster. ctx bounds only the start. The caller must call Close.
func Start(ctx context.Context, config Config) (*Session, error) {
	s := &Session{Config: config, madeUp: map[string]*podspec.Object{}, tokens: map[tokenKey]token{}}
	err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	err = s.claimServices(ctx)
	if err != nil {
		return nil, err
	}
	err = s.prepare(ctx)
	if err != nil {
		_ = s.claim.Close()
		return nil, err
	}
	s.lasting, s.end = context.WithCancelCause(context.Background())
	s.workers.Go(func() { s.follow(s.lasting) })
	s.workers.Go(func() {
		_, _ = io.Copy(io.Discard, s.claim)
		s.end(errors.New("the cluster has stopped"))
	})
	return s, nil
}

// Context ends, with a cause, when the cluster has stopped.
func (s *Session) Context() context.Context { return s.lasting }

// Close gives the Services back to the stand-ins. No file is written after it.
func (s *Session) Close() {
	s.end(nil)
	// The cluster closes its end when it has done so, and whatever the user runs next can count on that.
	_ = s.claim.CloseWrite()
	_ = s.claim.SetReadDeadline(time.Now().Add(5 * time.Second))
	s.workers.Wait()
	_ = s.claim.Close()
}

// connect finds the API server, the pod and its container.
func (s *Session) connect(ctx context.Context) error {
	address, err := url.Parse(s.Cluster.Host)
	if err != nil {
		return err
	}
	port, err := strconv.ParseUint(cmp.Or(address.Port(), "443"), 10, 16)
	if err != nil {
		return err
	}
	s.server = netip.AddrPortFrom(loopback, uint16(port))
	unlimited := rest.CopyConfig(s.Cluster)
	unlimited.QPS = -1
	s.client, err = kubernetes.NewForConfig(unlimited)
	if err != nil {
		return err
	}
	s.objects = apiclient.NewObjects(s.client)
	s.pod, err = findPod(ctx, s.client, s.Namespace, s.Target)
	if err != nil {
		return err
	}
	s.container, err = findContainer(s.pod, s.Container)
	if err != nil {
		return err
	}
	s.Note("taking the place of container %s in pod %s/%s, as ServiceAccount %s",
		s.pod.Spec.Containers[s.container].Name, s.Namespace, s.pod.Name, s.pod.Spec.ServiceAccountName)
	// Without a Node, a limit that the container does not set reads as 0.
	node, err := s.client.CoreV1().Nodes().Get(ctx, s.pod.Spec.NodeName, metav1.GetOptions{})
	if err == nil {
		s.allocatable = podspec.Amounts(node.Status.Allocatable)
	}
	return nil
}

func (s *Session) claimServices(ctx context.Context) error {
	claim := &standin.Claim{Namespace: s.Namespace, Pod: s.pod.Name, Labels: s.pod.Labels, Names: map[string]int32{}, Ports: map[int32]int32{}}
	for _, port := range s.pod.Spec.Containers[s.container].Ports {
		claim.Ports[port.ContainerPort] = port.ContainerPort
	}
	maps.Copy(claim.Ports, s.Ports)
	for _, container := range slices.Concat(s.pod.Spec.InitContainers, s.pod.Spec.Containers) {
		for _, port := range container.Ports {
			_, own := claim.Ports[port.ContainerPort]
			if !own {
				claim.Others = append(claim.Others, port.ContainerPort)
			} else if port.Name != "" {
				claim.Names[port.Name] = port.ContainerPort
			}
		}
	}
	services, err := s.client.CoreV1().Services(s.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			target, ok := claim.Target(&service, port)
			if !ok {
				continue
			}
			s.served = true
			claim.Ports[target] = cmp.Or(claim.Ports[target], target)
			s.noteRoute(service.Name, port.Port, target, claim.Ports[target])
		}
	}
	s.claim, s.certificate, err = claim.Hold(ctx, s.Socket)
	return err
}

func (s *Session) noteRoute(service string, port, target, local int32) {
	const firstUnprivileged = 1024
	advice := ""
	if local < firstUnprivileged {
		advice = fmt.Sprintf("; that port needs root, so listen on another and give --port %d=ITS_PORT", target)
	}
	s.Note("port %d of Service %s leads to localhost:%d%s", port, service, local, advice)
}

// prepare does what a kubelet does once, before the container starts.
func (s *Session) prepare(ctx context.Context) error {
	scope, container := s.scope()
	err := s.readEnvironment(ctx, scope, container)
	if err != nil {
		return err
	}
	s.planMounts(scope, container)
	err = s.refresh(ctx)
	if err != nil {
		return err
	}
	err = os.MkdirAll(s.onHost("/tmp"), 0o700)
	if err != nil {
		return err
	}
	s.started = true
	s.Note("its volumes are in %s", s.onHost("/"))
	return s.writeKubeconfig()
}

// follow keeps the files up to date. As with a kubelet, they stay as they are while an object cannot be read.
func (s *Session) follow(ctx context.Context) {
	said := ""
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		pod, err := s.client.CoreV1().Pods(s.Namespace).Get(ctx, s.pod.Name, metav1.GetOptions{})
		if err == nil && pod.UID == s.pod.UID {
			s.pod = pod
		}
		err = s.refresh(ctx)
		switch {
		case err == nil:
			said = ""
		case ctx.Err() == nil && err.Error() != said:
			said = err.Error()
			s.Note("some files stay as they were: %s", said)
		}
	}, time.Second)
}

// Prepare puts the user's command in the container's place. With podArgs, the container's own arguments follow the user's.
func (s *Session) Prepare(cmd *exec.Cmd, podArgs bool) {
	if podArgs {
		for _, arg := range s.args {
			cmd.Args = append(cmd.Args, s.relocate(arg))
		}
	}
	cmd.Env = s.environment(os.Environ())
	shown, err := s.showFixedPaths(cmd)
	if err != nil {
		s.Note("the process finds nothing at %s or another of the pod's own paths, since %v; "+
			"a program that looks there needs its flags for the namespace of leader election and for its certificates", accountPath, err)
	}
	// Without the account's files, these would lead a client into an error in place of its kubeconfig.
	if slices.Contains(shown, accountPath) {
		cmd.Env = append(cmd.Env, "KUBERNETES_SERVICE_HOST="+s.server.Addr().String(), fmt.Sprint("KUBERNETES_SERVICE_PORT=", s.server.Port()))
	}
}

// onHost returns where a path of the container is. No ".." leads out of the folder.
func (s *Session) onHost(inContainer string) string {
	return filepath.Join(s.Dir, "root", filepath.Join("/", inContainer))
}
