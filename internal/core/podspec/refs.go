package podspec

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// RefKind is a kind of object that a pod can refer to.
type RefKind uint8

// The kinds of object that a kubelet reads for a pod.
const (
	ConfigMap RefKind = iota
	Secret
	VolumeClaim
	// InlineVolume is the driver of a volume in the pod's own spec.
	InlineVolume
	ResourceClaim
	TrustBundle
	Certificate
	// Token and Services are read only when a process needs them.
	Token
	Services
)

func (k RefKind) String() string {
	return [...]string{"configmap", "secret", "persistentvolumeclaim", "csidriver", "resourceclaim", "clustertrustbundle", "podcertificaterequest", "token", "service"}[k]
}

const (
	// RootCA is the ConfigMap that every service account volume holds.
	RootCA = "kube-root-ca.crt"
	// NoClaimNeeded is the name of a ResourceClaim that its controller found unnecessary.
	NoClaimNeeded = "(none)"
)

// Ref is a template's reference to something that the API server has for its pods.
type Ref struct {
	Kind RefKind
	// Source is, for a trust bundle, a certificate or a token, its place among the sources of its volume.
	Source int32
	// Name is empty if it differs from pod to pod; see Pod.RefName.
	Name string
	// Alias is the pod's own name for it: that of the volume, or of the entry in resourceClaims.
	Alias string
}

// Object is what a look-up found. It is immutable.
type Object struct {
	// Unknown is true if the object was not read, and is assumed to be as the pod needs it.
	Unknown bool
	// Missing says that it does not exist, and Problem why it cannot be used, in the kubelet's words.
	Missing bool
	Problem string
	// Data is the content of a ConfigMap or Secret, or has one of the keys in projections.go.
	Data map[string][]byte
	// Version is a Secret's resource version, which tells that it has changed and gives nothing of it away.
	Version uint64
	// Binary is a ConfigMap's binaryData, which shows in volumes but not in the environment.
	Binary map[string][]byte
	// Attachment names a claim's volume in a Node's status, if it must be attached.
	Attachment v1.UniqueVolumeName
	// Disk is set for a claim or an inline volume that was read.
	Disk *Disk
	// Claim is set for a ResourceClaim.
	Claim *Claim
	// Renewal is set for a token or a certificate, and Links for Services.
	Renewal *Renewal
	Links   *Links
}

// MissingObject returns the answer about an object that does not exist.
func MissingObject(kind RefKind, name string) *Object {
	problem := fmt.Sprintf("%s %q not found", kind, name)
	switch kind {
	case VolumeClaim:
		problem = fmt.Sprintf("failed to fetch PVC from API server: persistentvolumeclaims %q not found", name)
	case ResourceClaim:
		problem = fmt.Sprintf("fetch ResourceClaim %[1]s: resourceclaims.resource.k8s.io %[1]q not found", name)
	case TrustBundle:
		problem = fmt.Sprintf("while getting ClusterTrustBundle: clustertrustbundle.certificates.k8s.io %q not found", name)
	case ConfigMap, Secret, InlineVolume, Certificate, Token, Services:
	}
	return &Object{Missing: true, Problem: problem}
}

// Assumed stands for every object that is not read.
var Assumed = &Object{Unknown: true}

// Volume is a volume that some container uses.
type Volume struct {
	*v1.Volume
	// Refs are the indices in Template.Refs of the objects that it cannot be mounted without.
	Refs []int
	// Projections is the content of a ConfigMap, Secret, downward API or
	// projected volume, all in the form of the last.
	Projections []v1.VolumeProjection
	DefaultMode int32
}

// IsToken reports whether this is the volume that the API server adds for the service account.
func (v *Volume) IsToken() bool { return v.Name == tokenVolume }

// Ref returns the index in Refs of a ConfigMap or Secret that the template names.
func (t *Template) Ref(kind RefKind, name string) int {
	return slices.Index(t.Refs, Ref{Kind: kind, Name: name})
}

func (t *Template) addRef(ref Ref) int {
	i := slices.Index(t.Refs, ref)
	if i < 0 {
		i, t.Refs = len(t.Refs), append(t.Refs, ref)
	}
	return i
}

// noContainer is an index past all containers.
const noContainer = math.MaxInt

func (t *Template) compileVolumes() {
	used := map[string]bool{}
	for c := range containers(&t.Spec) {
		for _, mount := range c.VolumeMounts {
			used[mount.Name] = true
		}
		for _, device := range c.VolumeDevices {
			used[device.Name] = true
		}
	}
	for i := range t.Spec.Volumes {
		if v := &t.Spec.Volumes[i]; v.Image != nil {
			t.ImageVolumes = append(t.ImageVolumes, Container{
				Container: &v1.Container{Name: v.Name, Image: v.Image.Reference, ImagePullPolicy: v.Image.PullPolicy},
				Index:     noContainer, Source: ParseImage(v.Image.Reference),
			})
		}
		// Unused volumes get their Refs too, since an ephemeral container may come to use one.
		if v := t.compileVolume(&t.Spec.Volumes[i]); used[v.Name] {
			t.Volumes = append(t.Volumes, v)
		}
	}
}

func (t *Template) compileVolume(in *v1.Volume) Volume {
	v := Volume{Volume: in, DefaultMode: 0o644}
	var mode *int32
	switch {
	case in.PersistentVolumeClaim != nil, in.Ephemeral != nil:
		v.Refs = []int{t.addRef(Ref{Kind: VolumeClaim, Alias: in.Name})}
	case hasDriver(in):
		v.Refs = []int{t.addRef(Ref{Kind: InlineVolume, Name: in.Name})}
	case in.Projected != nil:
		v.Projections, mode = in.Projected.Sources, in.Projected.DefaultMode
	case in.ConfigMap != nil:
		s := in.ConfigMap
		v.Projections, mode = []v1.VolumeProjection{{ConfigMap: &v1.ConfigMapProjection{
			LocalObjectReference: s.LocalObjectReference, Items: s.Items, Optional: s.Optional,
		}}}, s.DefaultMode
	case in.Secret != nil:
		s := in.Secret
		v.Projections, mode = []v1.VolumeProjection{{Secret: &v1.SecretProjection{
			LocalObjectReference: v1.LocalObjectReference{Name: s.SecretName}, Items: s.Items, Optional: s.Optional,
		}}}, s.DefaultMode
	case in.DownwardAPI != nil:
		s := in.DownwardAPI
		v.Projections, mode = []v1.VolumeProjection{{DownwardAPI: &v1.DownwardAPIProjection{Items: s.Items}}}, s.DefaultMode
	}
	if mode != nil {
		v.DefaultMode = *mode
	}
	for i, p := range v.Projections {
		switch {
		case p.ClusterTrustBundle != nil:
			name := cmp.Or(p.ClusterTrustBundle.Name, p.ClusterTrustBundle.SignerName)
			if name != nil {
				v.Refs = append(v.Refs, t.addRef(Ref{Kind: TrustBundle, Name: *name, Alias: in.Name, Source: int32(i)}))
			}
		case p.PodCertificate != nil:
			v.Refs = append(v.Refs, t.addRef(Ref{Kind: Certificate, Name: p.PodCertificate.SignerName, Alias: in.Name, Source: int32(i)}))
		case p.ConfigMap != nil:
			v.Refs = append(v.Refs, t.addRef(Ref{Kind: ConfigMap, Name: p.ConfigMap.Name}))
		case p.Secret != nil:
			v.Refs = append(v.Refs, t.addRef(Ref{Kind: Secret, Name: p.Secret.Name}))
		case p.DownwardAPI != nil:
			for _, item := range p.DownwardAPI.Items {
				t.noteField(item.FieldRef)
			}
		}
	}
	return v
}

func (t *Template) compileResourceClaims() {
	for _, claim := range t.Spec.ResourceClaims {
		ref := Ref{Kind: ResourceClaim, Alias: claim.Name}
		if claim.ResourceClaimName != nil {
			ref.Name = *claim.ResourceClaimName
		}
		t.addRef(ref)
	}
}

func (t *Template) compileEnv(c *v1.Container) (refs []int) {
	add := func(kind RefKind, name string) {
		if i := t.addRef(Ref{Kind: kind, Name: name}); !slices.Contains(refs, i) {
			refs = append(refs, i)
		}
	}
	for _, from := range c.EnvFrom {
		switch {
		case from.ConfigMapRef != nil:
			add(ConfigMap, from.ConfigMapRef.Name)
		case from.SecretRef != nil:
			add(Secret, from.SecretRef.Name)
		}
	}
	for _, e := range c.Env {
		switch from := e.ValueFrom; {
		case from == nil:
		case from.ConfigMapKeyRef != nil:
			add(ConfigMap, from.ConfigMapKeyRef.Name)
		case from.SecretKeyRef != nil:
			add(Secret, from.SecretKeyRef.Name)
		default:
			t.noteField(from.FieldRef)
		}
	}
	if namesService(c) {
		add(Services, APIService)
	}
	return refs
}

// ConfigMapObject returns the content of a ConfigMap.
func ConfigMapObject(m *v1.ConfigMap) *Object {
	data := make(map[string][]byte, len(m.Data))
	for key, value := range m.Data {
		data[key] = []byte(value)
	}
	return &Object{Data: data, Binary: m.BinaryData}
}

// Memory returns about what the object's content takes. It stops counting once that is beyond enough.
func (o *Object) Memory(enough int) (memory int) {
	const entry = 64
	for _, content := range [...]map[string][]byte{o.Data, o.Binary} {
		for key, value := range content {
			memory += entry + len(key) + len(value)
			if memory > enough {
				return memory
			}
		}
	}
	return memory
}
