// Package rbac lists what the API server must allow the simulator, for its checks and for the roles that it prints.
package rbac

import (
	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Grant is one thing that the API server must allow.
type Grant = authorizationv1.ResourceAttributes

// Needs are what decides a group's grants.
type Needs struct{ MakesNodes, LookUps, PublishesDevices bool }

type grantList []Grant

func (l *grantList) add(g Grant, verbs ...string) {
	for _, g.Verb = range verbs {
		*l = append(*l, g)
	}
}

var leases = Grant{Group: "coordination.k8s.io", Resource: "leases", Namespace: v1.NamespaceNodeLease}

var resourceSlices = Grant{Group: "resource.k8s.io", Resource: "resourceslices"}

// RemoveSlices is what it takes to remove all of a group's ResourceSlices.
var RemoveSlices = Grant{Verb: "deletecollection", Group: resourceSlices.Group, Resource: resourceSlices.Resource}

// Required returns what the group cannot run without.
func (n Needs) Required() []Grant {
	var l grantList
	l.add(Grant{Resource: "nodes"}, "list", "watch")
	l.add(Grant{Resource: "nodes", Subresource: "status"}, "patch")
	l.add(Grant{Resource: "pods"}, "list", "watch", "delete")
	l.add(Grant{Resource: "pods", Subresource: "status"}, "patch")
	l.add(leases, "get", "create", "update")
	if n.MakesNodes {
		l.add(Grant{Resource: "nodes"}, "create")
	}
	if n.PublishesDevices {
		l.add(resourceSlices, "list", "watch", "create", "update", "delete")
	}
	return l
}

// Useful returns what it makes use of if it may, but for the reading of Secrets and for Credentials.
func (n Needs) Useful() []Grant {
	var l grantList
	l.add(Grant{Resource: "nodes"}, "get")
	l.add(Grant{Resource: "events"}, "create", "patch")
	l.add(leases, "delete")
	if n.MakesNodes {
		l.add(Grant{Resource: "nodes"}, "patch", "delete")
	}
	if n.PublishesDevices {
		l = append(l, RemoveSlices)
	}
	if n.LookUps {
		for _, g := range []Grant{
			{Resource: "configmaps"}, {Resource: "persistentvolumeclaims"}, {Resource: "persistentvolumes"},
			{Group: "storage.k8s.io", Resource: "csidrivers"}, {Group: "resource.k8s.io", Resource: "resourceclaims"},
		} {
			l.add(g, "get")
		}
		l.add(Grant{Resource: "services"}, "get", "list")
		l.add(Grant{Group: "certificates.k8s.io", Resource: "clustertrustbundles"}, "get", "list")
	}
	return l
}

// Credentials returns what it takes to get tokens and certificates for pods, and so for any service account.
func Credentials() []Grant {
	var l grantList
	l.add(Grant{Resource: "serviceaccounts"}, "get")
	l.add(Grant{Resource: "serviceaccounts", Subresource: "token"}, "create")
	l.add(Grant{Group: "certificates.k8s.io", Resource: "podcertificaterequests"}, "get", "create")
	return l
}

// Storage returns what the CSI driver needs, beside a group's grants.
func Storage() []Grant {
	var l grantList
	l.add(Grant{Resource: "persistentvolumeclaims"}, "list", "watch")
	l.add(Grant{Resource: "persistentvolumes"}, "list", "watch", "create", "delete")
	l.add(Grant{Resource: "events"}, "create")
	l.add(Grant{Group: "storage.k8s.io", Resource: "csidrivers"}, "create")
	l.add(Grant{Group: "storage.k8s.io", Resource: "storageclasses"}, "list", "watch", "create")
	l.add(Grant{Group: "storage.k8s.io", Resource: "volumeattachments"}, "list", "watch")
	l.add(Grant{Group: "storage.k8s.io", Resource: "volumeattachments", Subresource: "status"}, "patch")
	return l
}

// StorageExtras returns what the CSI driver makes use of if it may: for CSINodes, and to change bound claims.
func StorageExtras() []Grant {
	var l grantList
	l.add(Grant{Resource: "persistentvolumeclaims"}, "update")
	l.add(Grant{Resource: "persistentvolumeclaims", Subresource: "status"}, "update")
	l.add(Grant{Resource: "persistentvolumes"}, "patch")
	l.add(Grant{Group: "storage.k8s.io", Resource: "csidrivers"}, "get")
	l.add(Grant{Group: "storage.k8s.io", Resource: "csinodes"}, "list", "watch", "create", "update")
	l.add(Grant{Group: "storage.k8s.io", Resource: "volumeattributesclasses"}, "get")
	return l
}

// The grants with which the kubelet's API checks its callers.
var (
	ReadClientCA = Grant{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}
	ReviewTokens = Grant{Verb: "create", Group: "authentication.k8s.io", Resource: "tokenreviews"}
	ReviewAccess = Grant{Verb: "create", Group: "authorization.k8s.io", Resource: "subjectaccessreviews"}
)

// Serving returns them all.
func Serving() []Grant { return []Grant{ReadClientCA, ReviewTokens, ReviewAccess} }

// The identity of a kubelet.
const (
	NodeUserPrefix = "system:node:"
	NodesGroup     = "system:nodes"
)

// Impersonation returns what the wire profile needs to act as those nodes. The name "" stands for any user at all.
func Impersonation(nodes ...string) []Grant {
	grants := []Grant{{Verb: "impersonate", Resource: "groups", Name: NodesGroup}}
	for _, node := range nodes {
		user := Grant{Verb: "impersonate", Resource: "users"}
		if node != "" {
			user.Name = NodeUserPrefix + node
		}
		grants = append(grants, user)
	}
	return grants
}

// Describe names a grant as a user would.
func Describe(g Grant) string {
	text := g.Verb + " " + g.Resource
	if g.Subresource != "" {
		text += "/" + g.Subresource
	}
	if g.Name != "" {
		text += " " + g.Name
	}
	if g.Group != "" {
		text += " (" + g.Group + ")"
	}
	if g.Namespace != "" {
		text += " in namespace " + g.Namespace
	}
	return text
}
