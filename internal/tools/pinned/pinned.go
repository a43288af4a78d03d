//go:build pinned

// Package pinned keeps in go.mod the staging modules that k8s.io/kubernetes
// requires at v0.0.0 and that nothing here imports. Without a real version for
// each, "go list -m all" fails, and a replace line would break "go install".
// The build tag is never set.
package pinned

import (
	_ "k8s.io/code-generator"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
