package pair

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/internal/cli/internal/output"
)

func (o options) writeManifests(out, errOut io.Writer) error {
	p, err := o.issue(nil)
	if err != nil {
		return err
	}
	if o.output == output.JSON {
		list := corev1.SecretList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
		for side, place := range o.places {
			list.Items = append(list.Items, *p.secret(side, place.namespace))
		}
		if err := output.JSON.Encode(out, list); err != nil {
			return err
		}
		return p.explain(errOut)
	}
	var manifests [2]string
	for side := range manifests {
		text, err := yaml.Marshal(p.secret(side, o.places[side].namespace))
		if err != nil {
			return err
		}
		manifests[side] = string(text)
	}
	if o.outputDir == "" {
		if _, err := io.WriteString(out, strings.Join(manifests[:], "---\n")); err != nil {
			return err
		}
		return p.explain(errOut)
	}
	if err := os.MkdirAll(o.outputDir, 0o700); err != nil {
		return err
	}
	var paths [2]string
	for side, text := range manifests {
		paths[side] = filepath.Join(o.outputDir, secretName(o.name, side)+".yaml")
		if err := writeNewFile(paths[side], text); err != nil {
			if side > 0 { // Half a pair is of no use.
				err = errors.Join(err, os.Remove(paths[0]))
			}
			return err
		}
	}
	_, _ = fmt.Fprintf(out, "Wrote %s and %s. They contain private keys.\n", paths[0], paths[1])
	return p.explain(out)
}

func writeNewFile(path, text string) error {
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (p *pair) explain(out io.Writer) error {
	_, err := fmt.Fprintf(out, `
The pair is valid until %s. Use it in the two Syncs:

  # With the copy. Its status.address then gives ADDRESS.
  source: {listen: {secretRef: {name: %s}}}
  # With the data.
  target: {remote: {address: ADDRESS, serverName: %q, secretRef: {name: %s}}}
`, p.expires.UTC().Format(time.RFC3339), secretName(p.name, receiver), p.serverNames[0], secretName(p.name, sender))
	return err
}
