package disturb

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// Unanswered is the error of a request that an overloaded API server never carried out.
type Unanswered struct{ Err error }

func (u *Unanswered) Error() string { return u.Err.Error() }

// carryOut makes a trial's request.
func (d *Driver) carryOut(ctx context.Context, tr *trial) (err error) {
	version := ""
	switch {
	case tr.Restore:
		err = d.restore(ctx, tr)
	case tr.Delete:
		err = d.call(ctx, func() error {
			// A Job would otherwise leave its pods behind.
			options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
			err := d.resources[tr.target.GetKind()].Namespace(tr.target.GetNamespace()).Delete(ctx, tr.target.GetName(), options)
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	default:
		version, err = d.patch(ctx, tr)
	}
	if err != nil {
		return fmt.Errorf("disturbance %s: %w", tr.Name, err)
	}
	d.locked(func(now time.Time) { d.answered(now, tr, version) })
	return nil
}

func (d *Driver) patch(ctx context.Context, tr *trial) (version string, err error) {
	var variables testfile.Variables
	d.locked(func(time.Time) { variables = d.variables(tr) })
	fields, err := testfile.Fill(tr.Patch, variables)
	if err != nil {
		return "", err
	}
	patch, err := json.Marshal(fields)
	if err != nil {
		return "", err
	}
	var subresource []string
	if tr.Subresource != "" {
		subresource = []string{tr.Subresource}
	}
	resource := d.resources[tr.target.GetKind()].Namespace(tr.target.GetNamespace())
	err = d.call(ctx, func() error {
		patched, err := resource.Patch(ctx, tr.target.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}, subresource...)
		if err == nil {
			version = patched.GetResourceVersion()
		}
		return err
	})
	return version, err
}

// restore makes those of the unit's objects that were missing when the trial began.
func (d *Driver) restore(ctx context.Context, tr *trial) error {
	for _, o := range d.manifest.Copy(tr.unit.number, d.Workload.Namespaces) {
		if o.Scope != preload.PerCopy || tr.before[o.GetKind()][o.GetName()] != nil {
			continue
		}
		_, err := d.applier.Apply(ctx, o)
		if err != nil {
			return err
		}
	}
	return nil
}

// call times a mutating request. It tries again unless the request itself is at fault.
func (d *Driver) call(ctx context.Context, do func() error) error {
	for began := time.Now(); ; {
		err := do()
		switch {
		case err == nil:
			d.locked(func(now time.Time) {
				if d.window != nil {
					d.window.calls = append(d.window.calls, Sample{Duration: now.Sub(began)})
				}
			})
			return nil
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), apierrors.IsNotFound(err):
			return fmt.Errorf("the API server refuses it: %w", err)
		case ctx.Err() == nil && time.Since(began) > d.Stall:
			return &Unanswered{err}
		}
		err = cost.Sleep(ctx, time.Second)
		if err != nil {
			return err
		}
	}
}
