package components

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extensions "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/initializer"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
	registrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// standInAuthority is the PEM of the authority that signs for simulated pods.
// The API server trusts it for each Service, beside the caBundle that the user
// has given. No object is changed, and every certificate is still verified.
type standInAuthority []byte

func (a standInAuthority) trustInAdmission(settings *options.AdmissionOptions) {
	trust := admission.DecoratorFunc(func(plugin admission.Interface, _ string) admission.Interface {
		caller, callsWebhooks := plugin.(initializer.WantsAuthenticationInfoResolverWrapper)
		if callsWebhooks {
			caller.SetAuthenticationInfoResolverWrapper(a.wrap)
		}
		return plugin
	})
	// Only the first decorator sees the plugin itself.
	settings.Decorators = append(admission.Decorators{trust}, settings.Decorators...)
}

func (a standInAuthority) trustInConversion(config *extensions.Config) {
	usual := config.ExtraConfig.AuthResolverWrapper
	config.ExtraConfig.AuthResolverWrapper = func(resolver webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
		return a.wrap(usual(resolver))
	}
	config.GenericConfig.AdmissionControl = admission.NewChainHandler(establisher{admission.NewHandler(admission.Update)}, config.GenericConfig.AdmissionControl)
}

// establisher overrules the API server's own controller, which does not establish
// a definition whose caBundle is a placeholder. With the authority beside it, that bundle is sound.
type establisher struct{ *admission.Handler }

func (establisher) Admit(_ context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	definition, ok := request.GetObject().(*apiextensions.CustomResourceDefinition)
	if !ok || request.GetSubresource() != "status" {
		return nil
	}
	conversion := definition.Spec.Conversion
	toService := conversion != nil && conversion.WebhookClientConfig != nil && conversion.WebhookClientConfig.Service != nil
	established := apiextensions.FindCRDCondition(definition, apiextensions.Established)
	if toService && established != nil && established.Reason == "InvalidCABundle" {
		established.Status = apiextensions.ConditionTrue
		established.Reason = "InitialNamesAccepted"
		established.Message = "the initial names have been accepted"
	}
	return nil
}

// wrap adds the authority to what a webhook's client trusts. The caBundle is
// appended later, and may then be a placeholder: one sound certificate is enough.
func (a standInAuthority) wrap(resolver webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
	return &webhook.AuthenticationInfoResolverDelegator{
		ClientConfigForFunc: func(hostPort string) (*rest.Config, error) {
			// A url is dialled directly, past the egress selector.
			target, err := netip.ParseAddrPort(hostPort)
			if err == nil && localcluster.IsSimulated(target.Addr()) {
				return nil, fmt.Errorf("kubeletsim: the address %s is simulated, and nothing listens there; name the webhook's Service in place of a url", target.Addr())
			}
			return resolver.ClientConfigFor(hostPort)
		},
		ClientConfigForServiceFunc: func(name, namespace string, port int) (*rest.Config, error) {
			config, err := resolver.ClientConfigForService(name, namespace, port)
			if err != nil {
				return nil, err
			}
			config = rest.CopyConfig(config)
			config.CAData = a.before(config.CAData)
			return config, nil
		},
	}
}

func (a standInAuthority) before(bundle []byte) []byte {
	return slices.Concat([]byte(a), []byte("\n"), bundle)
}

// trustInAggregation adds the authority to the aggregator's own copy of each
// APIService. Of that copy only the status is ever written back.
func (a standInAuthority) trustInAggregation(server *aggregator.APIAggregator) error {
	server.GenericAPIServer.Handler.NonGoRestfulMux.UnlistedHandleFunc(tunnel.StandInsPath, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "ok")
	})
	return server.APIRegistrationInformers.Apiregistration().V1().APIServices().Informer().SetTransform(func(object any) (any, error) {
		api, ok := object.(*registrationv1.APIService)
		if ok && api.Spec.Service != nil && !api.Spec.InsecureSkipTLSVerify && !bytes.HasPrefix(api.Spec.CABundle, a) {
			api.Spec.CABundle = a.before(api.Spec.CABundle)
		}
		return object, nil
	})
}
