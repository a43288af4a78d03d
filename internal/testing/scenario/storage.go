package scenario

// The CSI driver of a node on which the scenarios about disks are played.
const (
	// StorageDriver is its name. It is that of kubeletsim's, so that one manifest serves both.
	StorageDriver = "csi.kubeletsim.dev"
	// MaxVolumes is its limit of attachments.
	MaxVolumes = 25
	// Zone is where it says that the node is.
	Zone = "here"
)
