package preload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/history"
)

// identities gives each copy its own values for the original's tokens: its
// number, its UIDs, and the hashes and random names that follow from those.
type identities struct {
	tokens
	number, namespace token
	uids              []token
	hashes            []hash
	generated         []generatedName
	// shared holds the UIDs of the objects that a namespace's copies share, by the namespace's number.
	sharedUIDs []token
	shared     map[int][]string
	names      uniqueNames
}

// hash is a token that a controller computes from a template.
type hash struct {
	token
	// source holds the template, and compute takes a copy of it.
	source  runtime.Object
	stencil stencil
	compute func(runtime.Object) string
}

// generatedName is a token that is a prefix and some random letters.
type generatedName struct {
	token
	prefix string
	cut    pattern
	// unique is false for a name that means something only inside one pod.
	unique bool
}

func newIdentities(o *original) *identities {
	ids := &identities{shared: map[int][]string{}, names: uniqueNames{}}
	ids.number = ids.add(o.copy)
	// With no mark of its own this is the same token, and number is set last.
	ids.namespace = ids.add(cmp.Or(o.namespace, o.copy))
	for _, object := range o.objects[PerNamespace] {
		ids.sharedUIDs = append(ids.sharedUIDs, ids.add(string(object.(metav1.Object).GetUID())))
	}
	for _, object := range o.objects[PerCopy] {
		identity := object.(metav1.Object)
		ids.uids = append(ids.uids, ids.add(string(identity.GetUID())))
		if isGenerated(identity) {
			ids.generated = append(ids.generated, generatedName{token: ids.add(identity.GetName()), prefix: identity.GetGenerateName(), unique: true})
		}
		ids.addHash(object, o.objects[PerCopy])
	}
	for _, pod := range only[*v1.Pod](o.objects[PerCopy]) {
		ids.addTokenVolume(pod)
	}
	for i := range ids.hashes {
		ids.hashes[i].stencil = ids.stencil(ids.hashes[i].source)
	}
	for i := range ids.generated {
		ids.generated[i].cut = ids.cut(ids.generated[i].prefix)
	}
	// A prefix may hold its owner's generated name, which is shorter.
	slices.SortStableFunc(ids.generated, func(a, b generatedName) int { return cmp.Compare(len(a.prefix), len(b.prefix)) })
	return ids
}

// isGenerated is false for a StatefulSet's pod, which has a generateName and is named by its ordinal.
func isGenerated(identity metav1.Object) bool {
	_, ofSet := identity.GetLabels()[appsv1.StatefulSetPodNameLabel]
	_, isPod := identity.(*v1.Pod)
	return identity.GetGenerateName() != "" && (!isPod || !ofSet)
}

// addTokenVolume covers the name that admission draws for the volume with a pod's credentials.
func (ids *identities) addTokenVolume(pod *v1.Pod) {
	const prefix = "kube-api-access-"
	for _, volume := range pod.Spec.Volumes {
		_, known := ids.byText[volume.Name]
		if !known && strings.HasPrefix(volume.Name, prefix) && len(volume.Name) == len(prefix)+5 {
			ids.generated = append(ids.generated, generatedName{token: ids.add(volume.Name), prefix: prefix})
		}
	}
}

// addHash covers the hash in the name of a workload's ReplicaSet or revision.
func (ids *identities) addHash(object runtime.Object, all []runtime.Object) {
	identity := object.(metav1.Object)
	_, isReplicaSet := object.(*appsv1.ReplicaSet)
	_, isRevision := object.(*appsv1.ControllerRevision)
	if !isReplicaSet && !isRevision {
		return
	}
	index := slices.IndexFunc(all, func(owner runtime.Object) bool { return metav1.IsControlledBy(identity, owner.(metav1.Object)) })
	if index < 0 {
		return
	}
	h := hash{source: all[index]}
	var label string
	switch owner := all[index].(type) {
	case *appsv1.Deployment:
		label = appsv1.DefaultDeploymentUniqueLabelKey
		h.compute = func(o runtime.Object) string {
			return controller.ComputeHash(&o.(*appsv1.Deployment).Spec.Template, owner.Status.CollisionCount)
		}
	case *appsv1.DaemonSet:
		label = appsv1.DefaultDaemonSetUniqueLabelKey
		h.compute = func(o runtime.Object) string {
			return controller.ComputeHash(&o.(*appsv1.DaemonSet).Spec.Template, owner.Status.CollisionCount)
		}
	case *appsv1.StatefulSet:
		// The revision keeps the template as its controller wrote it, which differs between builds.
		label = history.ControllerRevisionHashLabel
		h.source = object
		h.compute = func(o runtime.Object) string {
			return history.HashControllerRevision(o.(*appsv1.ControllerRevision), owner.Status.CollisionCount)
		}
	}
	if text := identity.GetLabels()[label]; text != "" {
		h.token = ids.add(text)
		ids.hashes = append(ids.hashes, h)
	}
}

// of returns the values of one copy, in the namespace of that number.
func (ids *identities) of(number, namespace int) values {
	v := values(slices.Clone(ids.texts))
	v[ids.namespace] = strconv.Itoa(namespace)
	v[ids.number] = strconv.Itoa(number)
	for i, t := range ids.sharedUIDs {
		if i == len(ids.shared[namespace]) {
			ids.shared[namespace] = append(ids.shared[namespace], string(uuid.NewUUID()))
		}
		v[t] = ids.shared[namespace][i]
	}
	for _, t := range ids.uids {
		v[t] = string(uuid.NewUUID())
	}
	for _, h := range ids.hashes {
		v[h.token] = h.compute(h.stencil.stamp(v))
	}
	for _, g := range ids.generated {
		if g.unique {
			v[g.token] = ids.names.generate(g.cut.fill(v))
		} else {
			v[g.token] = names.SimpleNameGenerator.GenerateName(g.prefix)
		}
	}
	return v
}

// uniqueNames draws names as the API server does, and never the same one twice.
type uniqueNames map[string]struct{}

func (u uniqueNames) take(name string) (free bool) {
	_, taken := u[name]
	u[name] = struct{}{}
	return !taken
}

func (u uniqueNames) generate(prefix string) string {
	for {
		if name := names.SimpleNameGenerator.GenerateName(prefix); u.take(name) {
			return name
		}
	}
}
