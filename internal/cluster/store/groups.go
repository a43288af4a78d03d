package store

// These fill legacyscheme.Scheme with every group that the API server stores.
import (
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install" // for admissionregistration
	_ "k8s.io/kubernetes/pkg/apis/apiserverinternal/install"     // for apiserverinternal
	_ "k8s.io/kubernetes/pkg/apis/apps/install"                  // for apps
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"           // for autoscaling
	_ "k8s.io/kubernetes/pkg/apis/batch/install"                 // for batch
	_ "k8s.io/kubernetes/pkg/apis/certificates/install"          // for certificates
	_ "k8s.io/kubernetes/pkg/apis/coordination/install"          // for coordination
	_ "k8s.io/kubernetes/pkg/apis/core/install"                  // for core
	_ "k8s.io/kubernetes/pkg/apis/discovery/install"             // for discovery
	_ "k8s.io/kubernetes/pkg/apis/events/install"                // for events
	_ "k8s.io/kubernetes/pkg/apis/extensions/install"            // for extensions
	_ "k8s.io/kubernetes/pkg/apis/flowcontrol/install"           // for flowcontrol
	_ "k8s.io/kubernetes/pkg/apis/lifecycle/install"             // for lifecycle
	_ "k8s.io/kubernetes/pkg/apis/networking/install"            // for networking
	_ "k8s.io/kubernetes/pkg/apis/node/install"                  // for node
	_ "k8s.io/kubernetes/pkg/apis/policy/install"                // for policy
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"                  // for rbac
	_ "k8s.io/kubernetes/pkg/apis/resource/install"              // for resource
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"            // for scheduling
	_ "k8s.io/kubernetes/pkg/apis/storage/install"               // for storage
	_ "k8s.io/kubernetes/pkg/apis/storagemigration/install"      // for storagemigration
)
