package testfile

// The version and kind of a test's first document.
const (
	APIVersion = "kubeletsim.dev/v1"
	Kind       = "ScaleTest"
)

// spec is a test's first document as it is written. docs/test-files.md describes the fields.
type spec struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`

	About      string   `json:"about"`
	Unit       string   `json:"unit"`
	Queues     []string `json:"queues"`
	Storage    bool     `json:"storage"`
	MetricsAPI bool     `json:"metricsAPI"`
	FailsNodes bool     `json:"failsNodes"`
	Rate       float64  `json:"rate"`
	Replicas   int      `json:"replicas"`
	// ResyncSeconds is the period at which the controller goes through the load unasked.
	ResyncSeconds int `json:"resyncSeconds"`

	Controller *controllerSpec `json:"controller"`
	Size       sizeSpec        `json:"size"`
	// AdoptNodes is a label selector for the Nodes that the disturbances make.
	AdoptNodes   string            `json:"adoptNodes"`
	Validations  []validationSpec  `json:"validations"`
	Watch        []string          `json:"watch"`
	Converged    string            `json:"converged"`
	Disturbances []disturbanceSpec `json:"disturbances"`
}

type controllerSpec struct {
	Command []string `json:"command"`
	Metrics string   `json:"metrics"`
	Pprof   string   `json:"pprof"`
}

// sizeSpec says what a load comes to. Each field is an expression.
type sizeSpec struct {
	Copies      string `json:"copies"`
	Namespaces  string `json:"namespaces"`
	Pods        string `json:"pods"`
	Nodes       string `json:"nodes"`
	PodsPerNode string `json:"podsPerNode"`
}

type validationSpec struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

type disturbanceSpec struct {
	Name     string `json:"name"`
	moveSpec `json:",inline"`
	Undo     *moveSpec `json:"undo"`
}

type moveSpec struct {
	Requests  []requestSpec `json:"requests"`
	Cued      string        `json:"cued"`
	Allow     string        `json:"allow"`
	Reacted   string        `json:"reacted"`
	Converged string        `json:"converged"`
}

// requestSpec has one of Patch, Delete and Create.
type requestSpec struct {
	// Patch and Delete are expressions that give the object.
	Patch  string `json:"patch"`
	Delete string `json:"delete"`
	// Create names the watched resource.
	Create string `json:"create"`
	// With is the patch, or the new object.
	With        any    `json:"with"`
	Subresource string `json:"subresource"`
}
