package podenv

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// placeholderToken is what a token's file holds if no token can be had. It opens nothing.
var placeholderToken = []byte("simulated-token")

// unknownContent is what a file holds if its object was not read.
var unknownContent = []byte(shell.UnknownValue)

// maxProjectedFiles stops a volume that names one large ConfigMap many times from filling the memory.
const maxProjectedFiles = 100_000

// Files returns the content of a projected volume, or the cause in the kubelet's FailedMount event.
func (s *Scope) Files(v *podspec.Volume) ([]shell.File, error) {
	p := projection{Scope: s, defaultMode: v.DefaultMode}
	for i, source := range v.Projections {
		var err error
		switch {
		case source.ConfigMap != nil:
			c, from := source.ConfigMap, len(p.files)
			err = p.addObject(podspec.ConfigMap, c.Name, c.Items, c.Optional, "configmap references non-existent config key")
			for j := from; j < len(p.files); j++ {
				// Nobody follows the volume that nearly every pod has.
				p.files[j].Deferred = v.IsToken()
			}
		case source.Secret != nil:
			c := source.Secret
			err = p.addObject(podspec.Secret, c.Name, c.Items, c.Optional, "references non-existent secret key")
		case source.DownwardAPI != nil:
			err = p.addDownward(source.DownwardAPI.Items)
		case source.ServiceAccountToken != nil:
			token := s.objectAt(s.Template.SourceRef(v, i)).Data[podspec.TokenKey]
			if token == nil {
				token = placeholderToken
			}
			p.addCredential(source.ServiceAccountToken.Path, token)
			p.files[len(p.files)-1].Deferred = true
		case source.ClusterTrustBundle != nil:
			err = p.addTrustBundle(source.ClusterTrustBundle, s.objectAt(s.Template.SourceRef(v, i)))
		case source.PodCertificate != nil:
			err = p.addCertificate(source.PodCertificate, s.objectAt(s.Template.SourceRef(v, i)))
		}
		if err != nil {
			return nil, err
		}
		if len(p.files) > maxProjectedFiles {
			return nil, fmt.Errorf("kubeletsim simulates no more than %d files in a projected volume", maxProjectedFiles)
		}
	}
	return p.files, nil
}

// Opaque reports whether a projected volume has content that was not read.
func (s *Scope) Opaque(v *podspec.Volume) bool {
	return slices.ContainsFunc(v.Refs, func(ref int) bool { return s.objectAt(ref).Unknown })
}

type projection struct {
	*Scope
	defaultMode int32
	files       []shell.File
	// fields holds each field once, however many files show it. The annotations can be 256 KiB.
	fields map[string][]byte
}

func (p *projection) add(path string, data []byte, mode *int32) {
	p.files = append(p.files, shell.File{Path: path, Data: data, Mode: fs.FileMode(*cmp.Or(mode, &p.defaultMode))})
}

// addCredential keeps the file from others if the kubelet can tell whom it is for.
func (p *projection) addCredential(path string, data []byte) {
	p.add(path, data, nil)
	f, sc := &p.files[len(p.files)-1], p.Template.Spec.SecurityContext
	if user := p.soleUser(); user != nil {
		f.Mode, f.UID = 0o600, *user
	} else if sc != nil && sc.FSGroup != nil {
		f.Mode = 0o600
	}
}

// soleUser returns the runAsUser that all containers have, or nil.
func (s *Scope) soleUser() (user *int64) {
	for i := range s.Template.Containers {
		var own *int64
		if sc := s.Template.Containers[i].SecurityContext; sc != nil {
			own = sc.RunAsUser
		}
		if sc := s.Template.Spec.SecurityContext; sc != nil && own == nil {
			own = sc.RunAsUser
		}
		if own == nil || user != nil && *user != *own {
			return nil
		}
		user = own
	}
	return user
}

func (p *projection) addTrustBundle(source *v1.ClusterTrustBundleProjection, o *podspec.Object) error {
	if _, err := usable(o, source.Optional); err != nil || o.Unknown {
		return err
	}
	p.addCredential(source.Path, o.Data[podspec.CertificatesKey])
	return nil
}

func (p *projection) addCertificate(source *v1.PodCertificateProjection, o *podspec.Object) error {
	if _, err := usable(o, nil); err != nil || o.Unknown {
		return err
	}
	key, chain := o.Data[podspec.PrivateKey], o.Data[podspec.CertificatesKey]
	for _, f := range []shell.File{
		{Path: source.CredentialBundlePath, Data: slices.Concat(key, chain)}, {Path: source.KeyPath, Data: key}, {Path: source.CertificateChainPath, Data: chain},
	} {
		if f.Path != "" {
			p.addCredential(f.Path, f.Data)
		}
	}
	return nil
}

func (p *projection) addObject(kind podspec.RefKind, name string, items []v1.KeyToPath, optional *bool, noKey string) error {
	o, err := p.usable(kind, name, optional)
	if o == nil {
		return err
	}
	content := o.Data
	if len(o.Binary) > 0 {
		content = maps.Clone(o.Binary)
		maps.Copy(content, o.Data)
	}
	if len(items) == 0 {
		for _, key := range slices.Sorted(maps.Keys(content)) {
			p.add(key, content[key], nil)
		}
	}
	for _, item := range items {
		data, found := content[item.Key]
		switch {
		case found:
			p.add(item.Path, data, item.Mode)
		case o.Unknown:
			p.add(item.Path, unknownContent, item.Mode)
		case !isSet(optional):
			return fmt.Errorf("%s: %s", noKey, item.Key)
		}
	}
	return nil
}

func (p *projection) addDownward(items []v1.DownwardAPIVolumeFile) error {
	for _, item := range items {
		switch {
		case item.FieldRef != nil:
			p.addField(item)
		case item.ResourceFieldRef != nil:
			amount, err := p.resource("", item.ResourceFieldRef)
			if err != nil {
				return err
			}
			p.add(item.Path, []byte(amount), item.Mode)
		}
	}
	return nil
}

func (p *projection) addField(item v1.DownwardAPIVolumeFile) {
	field := item.FieldRef.FieldPath
	data, repeated := p.fields[field]
	if !repeated {
		data = []byte(p.field(field))
		if p.fields == nil {
			p.fields = map[string][]byte{}
		}
		p.fields[field] = data
	}
	p.add(item.Path, data, item.Mode)
	p.files[len(p.files)-1].Own = !repeated
}
