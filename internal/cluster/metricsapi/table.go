package metricsapi

import (
	"mime"
	"net/http"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// wantsTable reports whether the client's first choice is the table that kubectl get prints.
func wantsTable(r *http.Request) bool {
	first, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
	_, parameters, err := mime.ParseMediaType(first)
	return err == nil && parameters["as"] == "Table" && parameters["g"] == metav1.GroupName && parameters["v"] == "v1"
}

// row is what a table shows of one object.
type row struct {
	object runtime.Object
	meta   metav1.ObjectMeta
	// usage holds the parts to add up.
	usage []v1.ResourceList
}

func nodeRow(m *metrics.NodeMetrics) row { return row{m, m.ObjectMeta, []v1.ResourceList{m.Usage}} }

func podRow(m *metrics.PodMetrics) row {
	r := row{object: m, meta: m.ObjectMeta}
	for _, c := range m.Containers {
		r.usage = append(r.usage, c.Usage)
	}
	return r
}

func (r row) total(name v1.ResourceName) string {
	sum := r.usage[0][name].DeepCopy()
	for _, part := range r.usage[1:] {
		sum.Add(part[name])
	}
	return sum.String()
}

// tableOf has metrics-server's columns.
func tableOf[T any](items []T, rowOf func(*T) row, include metav1.IncludeObjectPolicy) *metav1.Table {
	version := metav1.SchemeGroupVersion.String()
	table := &metav1.Table{
		TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: "Table"},
		ColumnDefinitions: []metav1.TableColumnDefinition{
			{Name: "Name", Type: "string", Format: "name", Description: "Name of the resource"},
			{Name: string(v1.ResourceCPU), Type: "string", Format: "quantity"},
			{Name: string(v1.ResourceMemory), Type: "string", Format: "quantity"},
			{Name: "Window", Type: "string", Format: "duration"},
		},
		Rows: []metav1.TableRow{},
	}
	for i := range items {
		r := rowOf(&items[i])
		shown := metav1.TableRow{Cells: []any{r.meta.Name, r.total(v1.ResourceCPU), r.total(v1.ResourceMemory), window.Duration.String()}}
		switch include {
		case metav1.IncludeNone:
		case metav1.IncludeObject:
			shown.Object.Object = r.object
		default:
			shown.Object.Object = &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: "PartialObjectMetadata"}, ObjectMeta: r.meta}
		}
		table.Rows = append(table.Rows, shown)
	}
	return table
}
