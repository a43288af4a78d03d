package shell

import (
	"path"
	"slices"
	"strings"
)

// serverKind says what the command line of an unknown program shows.
type serverKind uint8

const (
	noServer serverKind = iota
	// likelyServer keeps running, unless its configuration puts it in the background.
	likelyServer
	// foregroundServer is told in so many words to stay in the foreground.
	foregroundServer
)

var (
	// serverPrograms keep running when they are started with no subcommand.
	serverPrograms = setOf(`apache2-foreground alertmanager buildkitd chronyd clickhouse-server code-server containerd coredns daphne dnsmasq
		dockerd elasticsearch envoy etcd fluent-bit fluentd grafana-server gunicorn haproxy http.server httpd-foreground hypercorn influxd
		jenkins-agent jupyter-lab jupyter-notebook jupyterhub jupyterhub-singleuser kafka-server-start.sh keydb-server mariadbd memcached mongod
		mongos mosquitto mysqld nats-server node_exporter pgbouncer php-fpm postgres prometheus puma rabbitmq-server redis-sentinel
		redis-server slurmctld slurmd squid start-notebook.py start-notebook.sh supervisord tensorboard tensorflow_model_server traefik
		tritonserver uvicorn uwsgi valkey-server vllm.entrypoints.openai.api_server Xvfb dask-scheduler dask-worker`)
	// serverCommands are the programs that keep running with one of these subcommands, beside servingCommands.
	serverCommands = map[string]string{
		"airflow": "scheduler webserver", "caddy": "run", "catalina.sh": "run", "celery": "worker beat", "consul": "agent",
		"dask": "scheduler worker", "flask": "run", "jupyter": "lab notebook", "kubectl": "proxy port-forward", "nomad": "agent",
		"manage.py": "runserver", "streamlit": "run", "zkServer.sh": "start-foreground",
	}
	// servingCommands make a server of any program, as its first argument.
	servingCommands = setOf("serve server")
	// foregroundOptions keep those servers in the foreground that otherwise return at once.
	foregroundOptions = map[string]string{
		"apache2": "FOREGROUND", "apache2ctl": "FOREGROUND", "apachectl": "FOREGROUND", "httpd": "FOREGROUND", "cron": "-f", "crond": "-f",
		"nginx": "daemon off", "openresty": "daemon off", "ray": "--block", "rsyslogd": "-n", "sshd": "-D", "dropbear": "-F",
	}
	// oneOffOptions make a server do something else, or put it in the background.
	oneOffOptions = setOf(`--check --check-config --daemon --daemonize --dry-run --fork --help --initialize --initialize-insecure --mode
		--repair --test --validate --validate-config --version -V -detached -t -version help version`)
	// launchers run the program that their arguments name.
	launchers = setOf("gosu su-exec python python3 npx bundle poetry pipenv uv")
	// serverImages have a server as their entrypoint. They go by the last part of the repository.
	serverImages = setOf(`alertmanager apache caddy cassandra clickhouse-server consul coredns couchdb dind echo-server echoserver elasticsearch
		envoy etcd fluent-bit fluentd grafana haproxy hello-app http-echo httpbin httpd inbound-agent influxdb jenkins kafka kibana mariadb memcached
		minio mongo mongodb mysql nats nginx nginx-unprivileged node-exporter openresty openssh-server podinfo postgres postgresql prometheus
		rabbitmq redis registry solr tomcat traefik valkey varnish vault whoami wordpress zookeeper`)
)

// serverKindOf judges a command line.
func serverKindOf(argv []string) serverKind {
	const mostWords = 64
	argv = argv[:min(len(argv), mostWords)]
	if len(argv) == 0 {
		return noServer
	}
	name, args := path.Base(argv[0]), argv[1:]
	if launchers[name] || strings.Contains(name, "entrypoint") {
		// The program may follow a user's name, an option such as -m, or a word such as "run".
		return max(programKind(argv), programKind(args), programKind(args[min(len(args), 1):]))
	}
	return programKind(argv)
}

// programKind is serverKindOf for a command line that begins with the program itself.
func programKind(argv []string) serverKind {
	if len(argv) == 0 {
		return noServer
	}
	name, args := path.Base(argv[0]), argv[1:]
	isOneOff := slices.ContainsFunc(args, isOneOffOption)
	if option, ok := foregroundOptions[name]; ok && !isOneOff {
		if slices.ContainsFunc(args, func(arg string) bool { return holdsOption(arg, option) }) {
			return foregroundServer
		}
		return noServer
	}
	subcommands := strings.Fields(serverCommands[name])
	switch {
	case isOneOff, strings.HasPrefix(name, "-"):
		return noServer
	case serverPrograms[name], len(args) > 0 && servingCommands[args[0]] && !launchers[name]:
		return likelyServer
	case slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(subcommands, arg) }):
		return likelyServer
	}
	return noServer
}

func isOneOffOption(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return oneOffOptions[name]
}

// holdsOption finds a one-letter option among others, as -D in -De, and any other as a part of the word.
func holdsOption(arg, option string) bool {
	if len(option) == 2 {
		return !strings.HasPrefix(arg, "--") && hasOption([]string{arg}, option[1:], "")
	}
	return strings.Contains(arg, option)
}

// runsServer reports whether the entrypoint of an image, with these arguments, is a well-known server.
func runsServer(image string, args []string) bool {
	if serverKindOf(args) != noServer {
		return true
	}
	// A first word that is no option names another program, such as the server's client.
	serves := len(args) == 0 || strings.HasPrefix(args[0], "-") || servingCommands[args[0]]
	isServer := serverImages[shortName(image)] || shortName(image) == "docker" && strings.Contains(image, "dind")
	return serves && isServer && !slices.ContainsFunc(args, isOneOffOption)
}

// startsDaemon reports whether a hook's command is one that leaves a server running.
func startsDaemon(argv []string) bool {
	name := path.Base(argv[0])
	if _, backgroundsItself := foregroundOptions[name]; backgroundsItself && len(argv) == 1 {
		return true
	}
	return slices.Contains(argv[1:], "start") || serverKindOf(argv) != noServer
}
