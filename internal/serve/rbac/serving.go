package rbac

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The grants with which the kubelet's API checks its callers.
var (
	ReadClientCA = Grant{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}
	ReviewTokens = Grant{Verb: "create", Group: "authentication.k8s.io", Resource: "tokenreviews"}
	ReviewAccess = Grant{Verb: "create", Group: "authorization.k8s.io", Resource: "subjectaccessreviews"}
)

// Serving returns them all.
func Serving() []Grant { return []Grant{ReadClientCA, ReviewTokens, ReviewAccess} }
