package doctor

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// caller is something for which the API server calls a Service.
type caller struct {
	service servicePort
	// what names it, effect says what follows while nothing answers, and removal is the command that ends the calls.
	what, effect, removal string
	// harmless is true if requests go on without an answer.
	harmless bool
}

// servicePort is what a caller calls.
type servicePort struct {
	types.NamespacedName
	port int32
}

func (e *exam) checkWebhooks(ctx context.Context) error {
	var callers []caller
	// The webhooks of one configuration mostly share a Service, and are named once.
	seen := map[caller]bool{}
	add := func(kind, name string, client admissionv1.WebhookClientConfig, policy *admissionv1.FailurePolicyType) {
		if client.Service == nil {
			return
		}
		c := caller{
			service: servicePort{types.NamespacedName{Namespace: client.Service.Namespace, Name: client.Service.Name}, ptr.Deref(client.Service.Port, 0)},
			what:    "A webhook of " + kind + "/" + name, effect: "The requests that it matches are refused", removal: "kubectl delete " + kind + "/" + name,
		}
		if policy != nil && *policy == admissionv1.Ignore {
			c.harmless = true
			c.effect = "The requests that it matches go on without it, but may wait for it first"
		}
		if !seen[c] {
			seen[c] = true
			callers = append(callers, c)
		}
	}
	api := e.Typed().AdmissionregistrationV1()
	_, mutatingErr := operate.Each(ctx, api.MutatingWebhookConfigurations().List, metav1.ListOptions{}, func(c *admissionv1.MutatingWebhookConfiguration) {
		for _, hook := range c.Webhooks {
			add("mutatingwebhookconfiguration", c.Name, hook.ClientConfig, hook.FailurePolicy)
		}
	})
	_, validatingErr := operate.Each(ctx, api.ValidatingWebhookConfigurations().List, metav1.ListOptions{}, func(c *admissionv1.ValidatingWebhookConfiguration) {
		for _, hook := range c.Webhooks {
			add("validatingwebhookconfiguration", c.Name, hook.ClientConfig, hook.FailurePolicy)
		}
	})
	return errors.Join(mutatingErr, validatingErr, e.checkCallers(ctx, callers))
}

func (e *exam) checkAPIServices(ctx context.Context) error {
	var callers []caller
	err := e.eachLoose(ctx, "/apis/apiregistration.k8s.io/v1/apiservices", func(o *unstructured.Unstructured) {
		callers = append(callers, caller{
			service: serviceAt(o, "spec", "service"), what: "The APIService " + o.GetName(),
			effect: "Discovery fails, and no namespace can be deleted", removal: "kubectl delete apiservice/" + o.GetName(),
		})
	})
	return errors.Join(err, e.checkCallers(ctx, callers))
}

func (e *exam) checkConversions(ctx context.Context) error {
	var callers []caller
	err := e.eachLoose(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", func(o *unstructured.Unstructured) {
		callers = append(callers, caller{
			service: serviceAt(o, "spec", "conversion", "webhook", "clientConfig", "service"), what: "The conversion webhook of " + o.GetName(),
			effect:  "Its objects can be used only in the version in which they are stored",
			removal: "kubectl patch crd/" + o.GetName() + ` --type merge -p '{"spec":{"conversion":{"strategy":"None","webhook":null}}}'`,
		})
	})
	return errors.Join(err, e.checkCallers(ctx, callers))
}

// serviceAt returns no name if the object has no reference to a Service there.
func serviceAt(o *unstructured.Unstructured, path ...string) servicePort {
	found, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	reference, _ := found.(map[string]any)
	namespace, _ := reference["namespace"].(string)
	name, _ := reference["name"].(string)
	port, _ := reference["port"].(int64)
	return servicePort{types.NamespacedName{Namespace: namespace, Name: name}, int32(port)}
}

// eachLoose visits the objects of a kind for which client-go has no type.
func (e *exam) eachLoose(ctx context.Context, path string, visit func(*unstructured.Unstructured)) error {
	list := func(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
		page := &unstructured.UnstructuredList{}
		reply, err := e.Typed().Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").
			SpecificallyVersionedParams(&options, scheme.ParameterCodec, v1.SchemeGroupVersion).DoRaw(ctx)
		if err != nil {
			return page, err
		}
		return page, page.UnmarshalJSON(reply)
	}
	_, err := operate.Each(ctx, list, metav1.ListOptions{}, visit)
	return err
}

func (e *exam) checkCallers(ctx context.Context, callers []caller) error {
	backends := map[servicePort]backend{}
	for _, c := range callers {
		b, known := backends[c.service]
		if !known && c.service.Name != "" {
			var err error
			b, err = e.examineBackend(ctx, c.service)
			if err != nil {
				return err
			}
			backends[c.service] = b
		}
		if b.why != "" {
			e.add(!c.harmless, b.cure+" To do without it, type: "+c.removal, "%s calls the Service %s, %s. %s.", c.what, c.service, b.why, c.effect)
		}
	}
	return nil
}
