package localcluster

import (
	"cmp"
	"debug/buildinfo"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	// ServiceRange holds 65,534 Services.
	ServiceRange = "10.96.0.0/16"
	// SecondServiceRange is as large, for a dual-stack cluster.
	SecondServiceRange = "fd00:96::/112"
	// advertisedAddress is the API server's address in the endpoints of the
	// "kubernetes" Service, where loopback is not allowed. It is reserved for
	// documentation, and as make-believe as those of nodes and pods.
	advertisedAddress = "192.0.2.1"
	// These are the rate limit of the controller manager and the scheduler.
	defaultQPS, defaultBurst = "1000", "2000"
)

// RateLimit returns the --kube-api-qps and --kube-api-burst that a controller manager or a scheduler is started with.
func (o Override) RateLimit() (qps, burst string) {
	qps, _ = flagValue(o.Args, "kube-api-qps")
	burst, _ = flagValue(o.Args, "kube-api-burst")
	return cmp.Or(qps, defaultQPS), cmp.Or(burst, defaultBurst)
}

// HasDualStackServices reports whether an API server with these arguments is given a range of each family for Services.
func (o Override) HasDualStackServices() bool {
	ranges, _ := flagValue(o.Args, "service-cluster-ip-range")
	return strings.Contains(ranges, ",")
}

func (c *Config) serviceRanges() string {
	if c.DualStack {
		return ServiceRange + "," + SecondServiceRange
	}
	return ServiceRange
}

// kubernetesServiceIP is the first address of ServiceRange.
var kubernetesServiceIP = net.IPv4(10, 96, 0, 1)

// commandLine returns the program and arguments of a component. Paths are
// absolute, and the working folder is the caller's, so that relative paths in
// the user's arguments mean what they seem to.
func (c *Cluster) commandLine(component Component) []string {
	override := c.config.Overrides[component]
	argv := []string{cmp.Or(override.Binary, c.config.Binary)}
	hasSubCommands := override.Binary == "" || sameProgram(override.Binary, c.config.Binary)
	if hasSubCommands && component != Simulator {
		argv = append(argv, string(component))
	}
	switch {
	case component == Simulator:
		argv = append(argv, "run")
	case component != Etcd && c.config.FeatureGates != "":
		// Not a default: a component's own gates add to these.
		argv = append(argv, "--feature-gates="+c.config.FeatureGates)
	}
	return append(argv, mergeArguments(c.defaultArguments(component), override.Args)...)
}

// sameProgram reports whether Go has built two files from the same main package.
func sameProgram(first, second string) bool {
	one, oneErr := buildinfo.ReadFile(first)
	other, otherErr := buildinfo.ReadFile(second)
	return oneErr == nil && otherErr == nil && one.Path == other.Path
}

func (c *Cluster) defaultArguments(component Component) []string {
	cert := func(name credential) string { return c.folder.path(pkiDir, name.certFile()) }
	key := func(name credential) string { return c.folder.path(pkiDir, name.keyFile()) }
	serving := func() []string {
		return []string{
			"--bind-address=" + loopback,
			"--secure-port=" + strconv.Itoa(c.ports.serving[component].number),
			"--tls-cert-file=" + cert(servingCredential(component)),
			"--tls-private-key-file=" + key(servingCredential(component)),
			"--client-ca-file=" + c.folder.path(runDir, trustedClientsFile),
		}
	}
	controller := func() []string {
		kubeconfig := c.componentKubeconfig(component)
		return append(serving(),
			"--kubeconfig="+kubeconfig,
			"--authentication-kubeconfig="+kubeconfig,
			"--authorization-kubeconfig="+kubeconfig,
			"--authentication-skip-lookup=true",
			"--leader-elect=false",
			"--kube-api-qps="+defaultQPS,
			"--kube-api-burst="+defaultBurst,
		)
	}

	switch component {
	case Etcd:
		return []string{
			"--name=local",
			"--data-dir=" + c.folder.path(etcdDir),
			"--listen-client-urls=" + c.ports.etcdClient.url(),
			"--advertise-client-urls=" + c.ports.etcdClient.url(),
			// On a port that it shares with HTTP, gRPC takes a slower path.
			"--listen-client-http-urls=" + c.ports.serving[Etcd].url(),
			"--listen-peer-urls=" + c.ports.etcdPeer.url(),
			"--initial-advertise-peer-urls=" + c.ports.etcdPeer.url(),
			"--initial-cluster=local=" + c.ports.etcdPeer.url(),
			"--cert-file=" + cert(etcdServer),
			"--key-file=" + key(etcdServer),
			"--trusted-ca-file=" + cert(etcdCA),
			"--client-cert-auth=true",
			"--peer-cert-file=" + cert(etcdServer),
			"--peer-key-file=" + key(etcdServer),
			"--peer-trusted-ca-file=" + cert(etcdCA),
			"--peer-client-cert-auth=true",
			"--enable-grpc-gateway=false",
			"--enable-pprof=true",
			"--unsafe-no-fsync=true",
			"--quota-backend-bytes=" + strconv.FormatInt(8<<30, 10),
			// A lone member waits out an election before it serves.
			"--heartbeat-interval=25",
			"--election-timeout=125",
			"--watch-progress-notify-interval=5s",
			"--log-level=warn",
		}
	case APIServer:
		return append(serving(),
			"--advertise-address="+advertisedAddress,
			"--external-hostname="+loopback,
			"--etcd-servers="+c.ports.etcdClient.url(),
			"--etcd-cafile="+cert(etcdCA),
			"--etcd-certfile="+cert(etcdClient),
			"--etcd-keyfile="+key(etcdClient),
			"--authorization-mode=Node,RBAC",
			"--enable-admission-plugins=NodeRestriction",
			"--allow-privileged=true",
			"--service-cluster-ip-range="+c.config.serviceRanges(),
			"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
			"--service-account-key-file="+key(serviceAccounts),
			"--service-account-signing-key-file="+key(serviceAccounts),
			"--egress-selector-config-file="+c.folder.path(runDir, egressConfigFile),
			"--kubelet-preferred-address-types=InternalIP,ExternalIP",
			"--kubelet-client-certificate="+cert(kubeletClient),
			"--kubelet-client-key="+key(kubeletClient),
			"--proxy-client-cert-file="+cert(frontProxyClient),
			"--proxy-client-key-file="+key(frontProxyClient),
			"--requestheader-client-ca-file="+cert(frontProxyCA),
			"--requestheader-allowed-names="+string(frontProxyClient),
			"--requestheader-username-headers=X-Remote-User",
			"--requestheader-group-headers=X-Remote-Group",
			"--requestheader-extra-headers-prefix=X-Remote-Extra-",
			// Otherwise one open watch holds up the shutdown for a minute.
			"--shutdown-watch-termination-grace-period=1s",
		)
	case ControllerManager:
		return append(controller(),
			"--use-service-account-credentials=true",
			"--service-account-private-key-file="+key(serviceAccounts),
			"--root-ca-file="+cert(clusterCA),
			"--cluster-signing-cert-file="+cert(clusterCA),
			"--cluster-signing-key-file="+key(clusterCA),
			// It would make a folder under /usr, and try without end to run whatever appears in any folder.
			"--flex-volume-plugin-dir="+os.DevNull,
		)
	case Scheduler:
		return controller()
	default:
		return []string{"--kubeconfig=" + c.Kubeconfig(), "--config=" + SimulatorConfigIn(c.folder.dir)}
	}
}

// displaces maps a flag to the default that a component refuses beside it.
var displaces = map[string]string{"authorization-config": "authorization-mode"}

// mergeArguments drops the defaults that the user's arguments name. Coming
// last would not be enough, since a list flag adds to its earlier value.
func mergeArguments(defaults, user []string) []string {
	named := map[string]bool{}
	for _, arg := range user {
		if name := flagName(arg); name != "" {
			named[name], named[displaces[name]] = true, true
		}
	}
	kept := slices.DeleteFunc(slices.Clone(defaults), func(arg string) bool { return named[flagName(arg)] })
	return append(kept, user...)
}

// flagName returns the name of the flag in arg as the components see it, or ""
// if arg is a value.
func flagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return strings.ReplaceAll(name, "_", "-")
}

// flagValue returns the last value that args give to a flag.
func flagValue(args []string, name string) (value string, found bool) {
	for i, arg := range args {
		if flagName(arg) != name {
			continue
		}
		var joined bool
		if _, value, joined = strings.Cut(arg, "="); !joined && i+1 < len(args) {
			value = args[i+1]
		}
		found = true
	}
	return value, found
}

// childEnvironment drops the variables that would lead a component away from
// this cluster: proxies, etcd's settings, and the signs of running in a pod or
// under systemd.
func childEnvironment(environment []string) []string {
	return slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		switch strings.ToUpper(name) {
		case "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "KUBECONFIG", "KUBERNETES_MASTER",
			"KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "NOTIFY_SOCKET":
			return true
		}
		return strings.HasPrefix(name, "ETCD_")
	})
}
