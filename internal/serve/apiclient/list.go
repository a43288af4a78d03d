package apiclient

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	pageSize    = 500
	pageTimeout = 2 * time.Minute
)

// Pages passes each page of a list to visit, and returns the list's version. If the
// server no longer has the list's next page, it asks for all in one, which cannot expire.
// So visit may be given a first page twice, and then has seen objects that may be gone.
func Pages[L metav1.ListInterface](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), options metav1.ListOptions, visit func(page L, first bool),
) (string, error) {
	options.Limit = pageSize
	for {
		limited, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := list(limited, options)
		cancel()
		if options.Continue != "" && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
			logOf(ctx).Info("A list's continue token has expired; asking for the whole list at once")
			options.Continue = ""
			options.Limit = 0
			continue
		}
		if err != nil {
			return "", err
		}
		visit(page, options.Continue == "")
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return page.GetResourceVersion(), nil
		}
	}
}
