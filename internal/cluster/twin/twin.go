// Package twin turns a dump of any cluster into the objects of a local one that
// stands still: no controller and no kubelet finds cause to touch a pod.
//
// It goes over the dump twice. Read checks and indexes each object, and spools
// it to disk. Write changes each as the index says, and stands in for what is
// missing. Only the index is in memory.
package twin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/cluster/dump"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
)

const (
	// StandInLabel is on each object that the dump did not have.
	StandInLabel = "twin.kubeletsim.dev/stand-in"
	// GroupAnnotation is on each Node of a twin, and names the group that is to adopt it.
	GroupAnnotation = "twin.kubeletsim.dev/group"
)

// object is any typed or unstructured object.
type object interface {
	runtime.Object
	metav1.Object
}

// key names an object in the whole cluster.
type key struct {
	schema.GroupKind
	namespace, name string
}

func (k key) String() string {
	if k.namespace == "" {
		return k.name
	}
	return k.namespace + "/" + k.name
}

// Twin is a dump that has been read. The caller must Close it.
type Twin struct {
	// Size is about what the cluster will hold.
	Size localcluster.Size
	// DualStack is true if the dump's pods or Services can have an address of each family.
	DualStack bool
	// Report is complete once Write has returned.
	Report Report

	codec *store.Codec
	spool *spool
	now   metav1.Time
	// uids has each object of the dump, with its UID if it has one.
	uids map[key]types.UID
	// families has each owner that is named, whether or not the dump has it.
	families map[key]*family
	// barePods has the labels of the pods that no controller owns, by namespace.
	barePods    map[string][]map[string]string
	deployments map[key]*deployment
	replicaSets map[key]*replicaSet
	nodes       nodes
	custom      map[schema.GroupKind]*customKind
	services    services
	storage     storage
	// needs has the objects that are referred to and missing, as they will be written.
	needs map[key]object

	// put and err belong to Write. After an error, nothing more is written.
	put func(runtime.Object) error
	err error
}

// Read reads a whole dump. Now and then it tells progress how many objects it has.
func Read(ctx context.Context, r io.Reader, progress func(objects int64)) (*Twin, error) {
	t := &Twin{
		now:         metav1.NewTime(time.Now().Truncate(time.Second)),
		uids:        map[key]types.UID{},
		families:    map[key]*family{},
		barePods:    map[string][]map[string]string{},
		deployments: map[key]*deployment{},
		replicaSets: map[key]*replicaSet{},
		nodes:       nodes{byName: map[string]*node{}},
		custom:      map[schema.GroupKind]*customKind{},
		services:    newServices(),
		storage:     newStorage(),
		needs:       map[key]object{},
	}
	var err error
	if t.codec, err = store.NewCodec(); err != nil {
		return nil, err
	}
	if t.spool, err = newSpool(); err != nil {
		return nil, err
	}
	t.Report.Notes, err = dump.Read(ctx, r, func(dumped dump.Object) error {
		progress(t.Size.Objects)
		return t.take(dumped)
	})
	if err == nil && t.Size.Objects == 0 {
		err = errors.New("it holds no object that a twin has; make one with: kubectl get nodes,pods -A -o yaml")
	}
	if err == nil {
		err = t.plan()
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close frees the disk space that the dump takes.
func (t *Twin) Close() { t.spool.close() }

// index notes what other objects need to know about one.
func (t *Twin) index(k key, o object) {
	t.uids[k] = o.GetUID()
	t.indexOwners(k, o)
	t.DualStack = t.DualStack || showsDualStack(o)
	switch o := o.(type) {
	case *corev1.Node:
		t.nodes.index(o)
	case *corev1.Pod:
		t.indexPod(o)
	case *corev1.Service:
		t.services.index(k, o)
	case *corev1.PersistentVolume:
		t.storage.index(o)
	case *appsv1.Deployment:
		t.indexDeployment(k, o)
	case *appsv1.ReplicaSet:
		t.indexReplicaSet(k, o)
	case *appsv1.StatefulSet:
		t.family(k).updateRevision = o.Status.UpdateRevision
	case *appsv1.DaemonSet:
		t.indexDaemonSet(k, o)
	case *appsv1.ControllerRevision:
		t.indexRevision(o)
	case *extensionsv1.CustomResourceDefinition:
		t.indexDefinition(o)
	}
}

// plan makes the decisions that bear on several objects.
func (t *Twin) plan() error {
	t.planOwners()
	t.planDeployments()
	t.planRevisions()
	return t.planNodes()
}

// Write passes each object of the twin to put, definitions before their custom resources.
func (t *Twin) Write(ctx context.Context, put func(runtime.Object) error) error {
	t.put = put
	t.err = nil
	t.writeDefinitions()
	err := t.spool.each(func(value []byte) error {
		o, k, err := t.decodeStored(value)
		if err != nil {
			return err
		}
		t.write(k, o)
		return errors.Join(t.err, ctx.Err())
	})
	if err != nil {
		return err
	}
	t.writeStandInNodes()
	t.writeStandInOwners()
	t.writeNeeds()
	return t.err
}

// write adapts an object of the dump.
func (t *Twin) write(k key, o object) {
	t.adaptMetadata(k, o)
	switch o := o.(type) {
	case *corev1.Namespace:
		adaptNamespace(o)
	case *corev1.Node:
		t.adaptNode(o)
	case *corev1.Pod:
		t.standInFor(k, o)
		t.adaptPod(k, o)
	case *corev1.Service:
		t.adaptService(k, o)
	case *corev1.Secret:
		adaptSecret(o)
	case *corev1.PersistentVolume:
		t.adaptVolume(o)
	case *corev1.PersistentVolumeClaim:
		t.adaptClaim(k, o)
	case *storagev1.StorageClass:
		t.adaptStorageClass(k, o)
	case *storagev1.CSIDriver:
		t.adaptDriver(k, o)
	case *corev1.ReplicationController:
		t.adaptReplicas(k, o.Spec.Replicas)
		t.adaptTemplate(k, o.Spec.Template)
	case *appsv1.Deployment:
		t.adaptDeployment(k, o)
	case *appsv1.ReplicaSet:
		t.adaptReplicaSet(k, o)
	case *appsv1.StatefulSet:
		t.adaptStatefulSet(k, o)
	case *appsv1.DaemonSet:
		t.adaptDaemonSet(k, o)
	case *appsv1.ControllerRevision:
		if t.isCurrentRevision(o) {
			return // It is written with its set.
		}
	case *batchv1.Job:
		t.adaptJob(k, o)
	case *batchv1.CronJob:
		t.adaptCronJob(k, o)
	case *autoscalingv2.HorizontalPodAutoscaler:
		t.adaptAutoscaler(k, o)
	case *extensionsv1.CustomResourceDefinition:
		return // It has been written.
	}
	t.emit(o)
}

// emit writes an object as it is.
func (t *Twin) emit(o object) {
	if namespace := o.GetNamespace(); namespace != "" {
		need(t, key{namespaceKind, "", namespace}, newNamespace)
	}
	if t.err != nil {
		return
	}
	if err := t.put(o); err != nil {
		t.err = fmt.Errorf("writing the twin: %w", err)
	}
}

// emitStandIn writes an object that the dump lacks.
func (t *Twin) emitStandIn(k key, o object) {
	o.SetNamespace(k.namespace)
	o.SetName(k.name)
	o.SetUID(t.uidOf(k))
	o.SetCreationTimestamp(t.now)
	o.SetLabels(with(o.GetLabels(), StandInLabel, "true"))
	t.Report.add(stoodIn, k, "")
	t.emit(o)
}

func (t *Twin) has(k key) bool {
	_, found := t.uids[k]
	return found
}
