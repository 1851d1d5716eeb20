package controlplane

import (
	"crypto/x509/pkix"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// UserConfig returns a client configuration with a new certificate for the user.
func (cp *ControlPlane) UserConfig(user string, groups ...string) (*rest.Config, error) {
	pair, err := issue(cp.ca, pkix.Name{CommonName: user, Organization: groups})
	if err != nil {
		return nil, err
	}
	config := cp.TokenConfig("")
	config.CertData, config.KeyData = pair.Cert, pair.Key
	return config, nil
}

// TokenConfig returns a client configuration that presents a bearer token.
func (cp *ControlPlane) TokenConfig(token string) *rest.Config {
	return &rest.Config{
		Host:            cp.url,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: cp.ca.Cert},
		QPS:             -1, // The server's own fairness is limit enough.
	}
}

// WriteKubeconfig saves a configuration from UserConfig or TokenConfig as a self-contained file.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "kubestow-local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
		}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
