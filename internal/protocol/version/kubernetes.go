package version

import (
	"fmt"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	kubeversion "k8s.io/apimachinery/pkg/version"
)

// KubernetesMinor returns the minor version that an API server behaves as. In
// the first step of a two-step upgrade that is older than its binary's.
func KubernetesMinor(server *kubeversion.Info) (uint, error) {
	text := server.GitVersion
	if server.EmulationMinor != "" {
		text = server.EmulationMajor + "." + server.EmulationMinor
	}
	parsed, err := utilversion.ParseGeneric(text)
	if err != nil {
		return 0, fmt.Errorf("reading the API server's version: %w", err)
	}
	return parsed.Minor(), nil
}
