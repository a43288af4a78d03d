package podspec

import (
	"cmp"
	"path"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// The keys in the Data of a token, a trust bundle or a certificate. The last two hold PEM.
const (
	TokenKey        = "token"
	PrivateKey      = "key"
	CertificatesKey = "certificates"
)

// Renewal says how a token or a certificate is replaced.
type Renewal struct {
	// After is for how long a token is used.
	After time.Duration
	// At is when a certificate is due or, while there is a Request, when that was filed.
	At time.Time
	// Request names the PodCertificateRequest that waits for its signer, and Key is the key that it is for.
	Request string
	Key     []byte
}

// compileOnDemand adds the references that no start waits for.
func (t *Template) compileOnDemand() {
	for i := range t.Spec.Volumes {
		v := &t.Spec.Volumes[i]
		if v.Projected == nil {
			continue
		}
		for j, source := range v.Projected.Sources {
			if source.ServiceAccountToken != nil {
				t.addRef(Ref{Kind: Token, Name: cmp.Or(t.Spec.ServiceAccountName, "default"), Alias: v.Name, Source: int32(j)})
			}
		}
	}
	t.addRef(Ref{Kind: Services, Name: APIService})
}

// SourceRef returns the index in Refs of the token, trust bundle or certificate at v.Projections[source].
func (t *Template) SourceRef(v *Volume, source int) int {
	return slices.IndexFunc(t.Refs, func(r Ref) bool { return r.Kind >= TrustBundle && int(r.Source) == source && r.Alias == v.Name })
}

// Source is the inverse of SourceRef.
func (t *Template) Source(ref int) *v1.VolumeProjection {
	r := t.Refs[ref]
	i := slices.IndexFunc(t.Spec.Volumes, func(v v1.Volume) bool { return v.Name == r.Alias })
	return &t.Spec.Volumes[i].Projected.Sources[r.Source]
}

// FileRef returns the index in Refs of the token or ConfigMap that names one of v's files, or -1.
func (t *Template) FileRef(v *Volume, name string) int {
	for i, source := range slices.Backward(v.Projections) {
		switch token, m := source.ServiceAccountToken, source.ConfigMap; {
		case token != nil && path.Clean(token.Path) == name:
			return t.SourceRef(v, i)
		case m != nil && slices.ContainsFunc(m.Items, func(item v1.KeyToPath) bool { return path.Clean(item.Path) == name }):
			return t.Ref(ConfigMap, m.Name)
		}
	}
	return -1
}
