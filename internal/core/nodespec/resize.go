package nodespec

import "encoding/json"

// ResizeKey is an annotation that holds a Resize, on any one Node that the group made.
// That Node also has a label of this name, by which a watch can select it.
const ResizeKey = "kubeletsim.dev/resize"

// Resize asks the processes that run a group for another number of Nodes. One that starts later passes over it.
type Resize struct {
	// ID tells the request from earlier ones.
	ID    string `json:"id"`
	Nodes int    `json:"nodes"`
	// RemoveNodesWithPods is the user's word that pods may go with their Nodes.
	RemoveNodesWithPods bool `json:"removeNodesWithPods,omitempty"`
	// Answered is set by the process that runs the Node, with a Refusal if it has changed nothing.
	Answered bool   `json:"answered,omitempty"`
	Refusal  string `json:"refusal,omitempty"`
}

func (r Resize) String() string {
	text, _ := json.Marshal(r) // It has only plain fields.
	return string(text)
}

// parseResize returns nil for what is no request.
func parseResize(text string) *Resize {
	if text == "" {
		return nil
	}
	var r Resize
	if json.Unmarshal([]byte(text), &r) != nil || r.ID == "" {
		return nil
	}
	return &r
}
