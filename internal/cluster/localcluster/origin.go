package localcluster

import "path/filepath"

// Twin describes the Nodes that a cluster got from a dump. Each start runs them, whatever its flags.
type Twin struct {
	// Groups are those that adopt the Nodes.
	Groups []string `json:"groups,omitempty"`
	// ReadyNodes counts those that were Ready in the dump.
	ReadyNodes int `json:"readyNodes,omitempty"`
	// DualStack is true if its pods and Services can have an address of each family.
	DualStack bool `json:"dualStack,omitempty"`
}

// RememberedTwin returns what Filling.RememberTwin stored in dir, if anything.
func RememberedTwin(dir string) (Twin, error) {
	s, err := readState(dir)
	return s.Twin, err
}

// RememberTwin stores the twin's description in the folder.
func (f *Filling) RememberTwin(twin Twin) error {
	return f.cluster.folder.update(func(s *state) { s.Twin = twin })
}

// RestoredConfigIn returns where a cluster that came from a snapshot has the simulator's config file.
func RestoredConfigIn(dir string) string { return filepath.Join(dir, "config.json") }

// RestoreConfig writes the file that RestoredConfigIn names.
func (f *Filling) RestoreConfig(data []byte) error {
	return writeFile(RestoredConfigIn(f.cluster.folder.dir), data)
}
