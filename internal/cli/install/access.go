package install

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// mostImpersonated keeps the ClusterRole, which names each, within what "kubectl apply" takes.
const mostImpersonated = 5000

func (o *Options) grants() (grants []rbac.Grant) {
	for _, g := range o.Groups {
		needs := rbac.Needs{MakesNodes: g.Nodes > 0, LookUps: o.Profile == config.Faithful, PublishesDevices: len(g.Shape.Devices.Sets) > 0}
		grants = slices.Concat(grants, needs.Required(), needs.Useful())
		if needs.LookUps && o.ReadSecrets {
			grants = append(grants, rbac.Grant{Verb: "get", Resource: "secrets"})
		}
		if needs.LookUps && o.RequestCredentials {
			grants = append(grants, rbac.Credentials()...)
		}
		if o.Storage {
			grants = slices.Concat(grants, rbac.Storage(), rbac.StorageExtras())
		}
		if o.Profile == config.Wire {
			nodes := make([]string, g.Nodes)
			for i := range nodes {
				nodes[i] = g.Shape.Name(i)
			}
			grants = append(grants, rbac.Impersonation(nodes...)...)
		}
	}
	if o.KubeletAPI {
		grants = append(grants, rbac.Serving()...)
	}
	return grants
}

// rules has one for each resource. The grants of one resource either all name an object, with one verb, or none does.
func rules(grants []rbac.Grant, namespace string) (list []rbacv1.PolicyRule) {
	for _, g := range grants {
		if g.Namespace != namespace {
			continue
		}
		if g.Subresource != "" {
			g.Resource += "/" + g.Subresource
		}
		i := slices.IndexFunc(list, func(r rbacv1.PolicyRule) bool { return r.APIGroups[0] == g.Group && r.Resources[0] == g.Resource })
		if i < 0 {
			i, list = len(list), append(list, rbacv1.PolicyRule{APIGroups: []string{g.Group}, Resources: []string{g.Resource}})
		}
		rule := &list[i]
		if !slices.Contains(rule.Verbs, g.Verb) {
			rule.Verbs = append(rule.Verbs, g.Verb)
		}
		if g.Name != "" && !slices.Contains(rule.ResourceNames, g.Name) {
			rule.ResourceNames = append(rule.ResourceNames, g.Name)
		}
	}
	return list
}

func (o *Options) access() []runtime.Object {
	name, grants := o.name(), o.grants()
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: name, Name: App}}
	role := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
	}
	objects := []runtime.Object{
		&v1.ServiceAccount{ObjectMeta: o.meta(name, App)},
		&rbacv1.ClusterRole{ObjectMeta: o.meta("", name), Rules: rules(grants, "")},
		&rbacv1.ClusterRoleBinding{ObjectMeta: o.meta("", name), Subjects: subjects, RoleRef: role("ClusterRole")},
	}
	for _, namespace := range []string{v1.NamespaceNodeLease, rbac.ReadClientCA.Namespace} {
		if own := rules(grants, namespace); own != nil {
			objects = append(objects,
				&rbacv1.Role{ObjectMeta: o.meta(namespace, name), Rules: own},
				&rbacv1.RoleBinding{ObjectMeta: o.meta(namespace, name), Subjects: subjects, RoleRef: role("Role")})
		}
	}
	return append(objects, o.flowSchema())
}

// flowSchema puts the heartbeats where those of real kubelets are. They are one flow there, so they cannot crowd those out.
func (o *Options) flowSchema() *flowcontrolv1.FlowSchema {
	all := []string{flowcontrolv1.VerbAll}
	return &flowcontrolv1.FlowSchema{ObjectMeta: o.meta("", o.name()), Spec: flowcontrolv1.FlowSchemaSpec{
		PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: "node-high"},
		// That of the kubelets' own, system-node-high, is 400.
		MatchingPrecedence:  410,
		DistinguisherMethod: &flowcontrolv1.FlowDistinguisherMethod{Type: flowcontrolv1.FlowDistinguisherMethodByUserType},
		Rules: []flowcontrolv1.PolicyRulesWithSubjects{{
			Subjects: []flowcontrolv1.Subject{{
				Kind: flowcontrolv1.SubjectKindServiceAccount, ServiceAccount: &flowcontrolv1.ServiceAccountSubject{Namespace: o.name(), Name: App},
			}},
			ResourceRules: []flowcontrolv1.ResourcePolicyRule{
				{Verbs: all, APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, Namespaces: []string{v1.NamespaceNodeLease}},
				{Verbs: all, APIGroups: []string{v1.GroupName}, Resources: []string{"nodes/status"}, ClusterScope: true},
			},
		}},
	}}
}
