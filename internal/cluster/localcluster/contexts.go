package localcluster

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// defaultContext names the context of the default folder, and those of the components.
const defaultContext = "kubeletsim"

var (
	folderContext = regexp.MustCompile(`^` + defaultContext + `-.*-[0-9a-f]{6}$`)
	oddCharacters = regexp.MustCompile(`[^\w-]+`)
)

// contextName differs for each folder, so that several clusters' kubeconfigs can be merged.
func contextName(dir string) string {
	defaultDir, err := DefaultDir()
	if err == nil && dir == defaultDir {
		return defaultContext
	}
	base := oddCharacters.ReplaceAllString(strings.TrimPrefix(filepath.Base(dir), defaultContext+"-"), "")
	digest := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%s-%.24s-%x", defaultContext, base, digest[:3])
}

// renameEntries drops the entries of one name, and points the user's own contexts at those of another.
func renameEntries(file *clientcmdapi.Config, old, name string) {
	delete(file.Contexts, old)
	delete(file.Clusters, old)
	delete(file.AuthInfos, old)
	for _, context := range file.Contexts {
		if context.Cluster == old {
			context.Cluster = name
		}
		if context.AuthInfo == old {
			context.AuthInfo = name
		}
	}
}

// claimContexts returns the names under which the cluster in dir, which has that authority, is to stand in file. Its own comes first.
func claimContexts(file *clientcmdapi.Config, dir string, authority []byte) []string {
	name := contextName(dir)
	names := []string{name}
	for earlier, cluster := range file.Clusters {
		switch ours := bytes.Equal(cluster.CertificateAuthorityData, authority); {
		case !ours || earlier == name:
		case earlier == defaultContext:
			// Folders of format 1 may have this name, and scripts may use it.
			names = append(names, earlier)
		case folderContext.MatchString(earlier):
			// The folder was moved or copied, and must not answer to the name of the original.
			renameEntries(file, earlier, name)
		}
	}
	return names
}
