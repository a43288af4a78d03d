package apiclient

import (
	"context"
	"encoding/pem"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// The limits on the ClusterTrustBundles of one file.
const mostBundles, mostBundleBytes = 1000, 4 << 20

var noBundles = &podspec.Object{Missing: true, Problem: "combination of signerName and labelSelector matched zero ClusterTrustBundles"}

func (o *Objects) readTrustBundle(ctx context.Context, source *v1.ClusterTrustBundleProjection) (*podspec.Object, error) {
	api := o.api.CertificatesV1().ClusterTrustBundles()
	if source.Name != nil {
		bundle, err := api.Get(ctx, *source.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return o.trustAnchors(*bundle), nil
	}
	if source.LabelSelector == nil {
		return noBundles, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(source.LabelSelector)
	if err != nil {
		return &podspec.Object{Problem: "while parsing label selector: " + err.Error()}, nil
	}
	list, err := api.List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.signerName", *source.SignerName).String(), LabelSelector: selector.String(), Limit: mostBundles,
	})
	switch {
	case err != nil:
		return nil, err
	case list.Continue != "":
		// A file with only some of the anchors would pass for a whole one.
		return &podspec.Object{Problem: fmt.Sprintf("kubeletsim projects at most %d ClusterTrustBundles into one file", mostBundles)}, nil
	case len(list.Items) == 0:
		return noBundles, nil
	}
	return o.trustAnchors(list.Items...), nil
}

func (o *Objects) trustAnchors(bundles ...certificatesv1.ClusterTrustBundle) *podspec.Object {
	parts, texts, size := make([]metav1.Object, len(bundles)), make([]string, len(bundles)), 0
	for i := range bundles {
		parts[i], texts[i] = &bundles[i], bundles[i].Spec.TrustBundle
		size += len(texts[i])
	}
	if size > mostBundleBytes {
		return &podspec.Object{Problem: fmt.Sprintf("kubeletsim projects at most %d MiB of ClusterTrustBundles into one file", mostBundleBytes>>20)}
	}
	return o.combined(parts, func() *podspec.Object {
		return &podspec.Object{Data: map[string][]byte{podspec.CertificatesKey: certificatesIn(texts...)}}
	})
}

// certificatesIn returns each certificate once, in PEM, without headers or the text in between.
func certificatesIn(texts ...string) (out []byte) {
	seen := map[string]bool{}
	for _, text := range texts {
		for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
			if der := string(block.Bytes); !seen[der] {
				seen[der] = true
				out = append(out, pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: block.Bytes})...)
			}
		}
	}
	return out
}
