package podenv

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/podspec"
	"github.com/kubeletsim/kubeletsim/internal/shell"
)

// placeholderToken is what a service account token file holds. It opens nothing.
var placeholderToken = []byte("simulated-token")

// Files returns the content of a projected volume, or the cause in the kubelet's FailedMount event.
func (s *Scope) Files(v *podspec.Volume) ([]shell.File, error) {
	p := projection{Scope: s, defaultMode: v.DefaultMode}
	for _, source := range v.Projections {
		var err error
		switch {
		case source.ConfigMap != nil:
			c := source.ConfigMap
			err = p.addObject(podspec.ConfigMap, c.Name, c.Items, c.Optional, "configmap references non-existent config key")
		case source.Secret != nil:
			c := source.Secret
			err = p.addObject(podspec.Secret, c.Name, c.Items, c.Optional, "references non-existent secret key")
		case source.DownwardAPI != nil:
			p.addDownward(source.DownwardAPI.Items)
		case source.ServiceAccountToken != nil:
			p.add(source.ServiceAccountToken.Path, placeholderToken, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	return p.files, nil
}

// Opaque reports whether a projected volume has content that was not read.
func (s *Scope) Opaque(v *podspec.Volume) bool {
	return slices.ContainsFunc(v.Refs, func(i int) bool {
		ref := s.Template.Refs[i]
		return s.object(ref.Kind, ref.Name).Unknown
	}) || slices.ContainsFunc(v.Projections, func(p v1.VolumeProjection) bool {
		return p.ClusterTrustBundle != nil || p.PodCertificate != nil
	})
}

type projection struct {
	*Scope
	defaultMode int32
	files       []shell.File
}

func (p *projection) add(path string, data []byte, mode *int32) {
	p.files = append(p.files, shell.File{Path: path, Data: data, Mode: fs.FileMode(*cmp.Or(mode, &p.defaultMode))})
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
		if data, ok := content[item.Key]; ok || o.Unknown {
			p.add(item.Path, data, item.Mode)
		} else if !isSet(optional) {
			return fmt.Errorf("%s: %s", noKey, item.Key)
		}
	}
	return nil
}

func (p *projection) addDownward(items []v1.DownwardAPIVolumeFile) {
	for _, item := range items {
		switch {
		case item.FieldRef != nil:
			p.add(item.Path, []byte(p.field(item.FieldRef.FieldPath)), item.Mode)
		case item.ResourceFieldRef != nil:
			p.add(item.Path, []byte(p.resource("", item.ResourceFieldRef)), item.Mode)
		}
	}
}
