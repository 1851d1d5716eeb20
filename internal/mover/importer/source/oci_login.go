package source

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// registryLogin returns the Secret's login, or else that of `docker login`. It
// is empty if there is none for this repository, and doubt may then say why.
func registryLogin(ref registry.Reference, s secret, redactor *Redactor) (login auth.Credential, doubt string, err error) {
	switch username, password := s[moverapi.KeyUsername], s[moverapi.KeyPassword]; {
	case s.hasAny(moverapi.KeyDockerConfig):
		login, doubt, err = loginFromConfig(moverapi.KeyDockerConfig, s[moverapi.KeyDockerConfig], ref)
	case (username == "") != (password == ""):
		err = badCredentials("%s and %s go together", moverapi.KeyUsername, moverapi.KeyPassword)
	case username != "":
		login, doubt = auth.Credential{Username: username, Password: password}, doubtPassword(username, password)
	case os.Getenv("DOCKER_CONFIG")+os.Getenv("HOME") != "":
		name := filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker")), "config.json")
		if text, readErr := readText(name); readErr == nil && text != "" {
			login, doubt, err = loginFromConfig(name, text, ref)
		} else if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
			doubt = readErr.Error()
		}
	}
	redactor.Add(login.Password, login.RefreshToken, login.AccessToken)
	return login, doubt, err
}

// loginFromConfig picks an entry as kubelet does, so that an image pull Secret
// works unchanged. ORAS' own reader ignores a key's path and wildcards.
func loginFromConfig(name, text string, ref registry.Reference) (login auth.Credential, doubt string, err error) {
	var config struct {
		Auths       map[string]struct{ Username, Password, Auth, IdentityToken, RegistryToken string }
		CredsStore  string
		CredHelpers map[string]string
	}
	if json.Unmarshal([]byte(text), &config) != nil {
		// The decoder's error may quote a part of the password.
		return login, "", badCredentials("%s is not a Docker configuration in JSON; make it with `kubectl create secret docker-registry`", name)
	}
	keys := slices.Sorted(maps.Keys(config.Auths))
	best := -1
	for _, key := range keys {
		entry := config.Auths[key]
		closeness := matchRegistry(key, ref)
		if closeness <= best {
			continue
		}
		found := auth.Credential{Username: entry.Username, Password: entry.Password, RefreshToken: entry.IdentityToken, AccessToken: entry.RegistryToken}
		if entry.Auth != "" {
			pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(entry.Auth), "="))
			var hasColon bool
			// A pair that was encoded with echo ends in a line break.
			if found.Username, found.Password, hasColon = strings.Cut(strings.TrimRight(string(pair), "\r\n"), ":"); err != nil || !hasColon {
				return login, "", badCredentials("in %s, auth of %.100q is not USER:PASSWORD in base64", name, key)
			}
		}
		if found != auth.EmptyCredential {
			login, best = found, closeness
		}
	}
	switch {
	case best >= 0:
	case config.CredsStore != "" || len(config.CredHelpers) > 0:
		doubt = fmt.Sprintf("%s leaves logins to a credential helper, which is never run", name)
	default:
		doubt = fmt.Sprintf("%s has no login for %s/%s, only for %.100q", name, ref.Registry, ref.Repository, keys[:min(len(keys), 3)])
	}
	return login, doubt, nil
}

// matchRegistry is -1 if a key is not for the repository, and else larger for a
// closer match. A key may have a scheme, a "*" in any label of its host, and a path.
func matchRegistry(key string, ref registry.Reference) int {
	_, key = moverapi.CutScheme(strings.TrimSpace(key))
	host, scope, _ := strings.Cut(strings.TrimSuffix(key, "/")+"/", "/")
	if strings.HasPrefix(scope, "v1/") || strings.HasPrefix(scope, "v2/") {
		scope = scope[len("v1/"):]
	}
	host = canonicalRegistry(strings.ToLower(host))
	// With slashes for dots and colons, a wildcard stays within its label.
	labels := strings.NewReplacer(".", "/", ":", "/:")
	matches, _ := path.Match(labels.Replace(host), labels.Replace(ref.Registry))
	switch {
	case !strings.HasPrefix(ref.Repository+"/", scope):
		return -1
	case host == ref.Registry:
		return 2*len(scope) + 1
	case matches:
		return 2 * len(scope)
	}
	return -1
}
