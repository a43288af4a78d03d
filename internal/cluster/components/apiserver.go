package components

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/flagz"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-base/cli"
	"k8s.io/component-base/version"
	"k8s.io/klog/v2"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/kubeletsim/kubeletsim/internal/cluster/standin"
)

// apiServer runs kube-apiserver. In a local cluster it also trusts the stand-ins,
// for which upstream's command has no setting.
func apiServer() int {
	file := os.Getenv(standin.AuthorityVariable)
	if file == "" {
		return cli.Run(apiserver.NewAPIServerCommand())
	}
	s := options.NewServerRunOptions()
	sets := s.Flags()
	s.Flagz = flagz.NamedFlagSetsReader{FlagSets: sets}
	command := newCommand("kube-apiserver", &sets, s.GenericServerRunOptions.ComponentGlobalsRegistry)
	command.RunE = func(command *cobra.Command, _ []string) error {
		authority, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		return runAPIServer(command, s, authority)
	}
	return cli.Run(command)
}

// runAPIServer takes upstream's steps, with those of trust between them.
// It mirrors NewAPIServerCommand and Run in cmd/kube-apiserver/app/server.go.
func runAPIServer(command *cobra.Command, s *options.ServerRunOptions, authority standInAuthority) error {
	ctx := genericapiserver.SetupSignalContext()
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	registry := s.GenericServerRunOptions.ComponentGlobalsRegistry
	err := beginCommand(command, s.Logs, registry)
	if err != nil {
		return err
	}
	klog.Infof("Version: %+v", version.Get())

	authority.trustInAdmission(s.Admission.GenericAdmission)
	completed, err := s.Complete(ctx)
	if err != nil {
		return err
	}
	err = utilerrors.NewAggregate(completed.Validate())
	if err != nil {
		return err
	}
	addGateMetrics(registry)
	return serveAPI(ctx, completed, authority)
}

func serveAPI(ctx context.Context, settings options.CompletedOptions, authority standInAuthority) (err error) {
	if settings.InformerName == nil {
		settings.InformerName, err = cache.NewInformerName("kube-apiserver")
		if err != nil {
			return err
		}
	}
	config, err := apiserver.NewConfig(settings)
	if err != nil {
		return err
	}
	authority.trustInConversion(config.ApiExtensions)
	completed, err := config.Complete()
	if err != nil {
		return err
	}
	server, err := apiserver.CreateServerChain(completed)
	if err != nil {
		return err
	}
	err = authority.trustInAggregation(server)
	if err != nil {
		return err
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return err
	}
	return prepared.Run(ctx)
}
