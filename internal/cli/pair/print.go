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
	"kubestow.io/kubestow/internal/cli/internal/sides"
)

func (o options) writeManifests(out, errOut io.Writer) error {
	p, err := o.issue(nil)
	if err != nil {
		return err
	}
	if o.output == output.JSON {
		list := corev1.SecretList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
		for side, place := range o.places {
			list.Items = append(list.Items, *p.Secret(side, place.Namespace))
		}
		if err := output.JSON.Encode(out, list); err != nil {
			return err
		}
		return explain(errOut, p)
	}
	var manifests [2]string
	for side := range manifests {
		text, err := yaml.Marshal(p.Secret(side, o.places[side].Namespace))
		if err != nil {
			return err
		}
		manifests[side] = string(text)
	}
	if o.outputDir == "" {
		if _, err := io.WriteString(out, strings.Join(manifests[:], "---\n")); err != nil {
			return err
		}
		return explain(errOut, p)
	}
	if err := os.MkdirAll(o.outputDir, 0o700); err != nil {
		return err
	}
	var paths [2]string
	for side, text := range manifests {
		paths[side] = filepath.Join(o.outputDir, sides.SecretName(o.name, side)+".yaml")
		if err := writeNewFile(paths[side], text); err != nil {
			if side > 0 { // Half a pair is of no use.
				err = errors.Join(err, os.Remove(paths[0]))
			}
			return err
		}
	}
	_, _ = fmt.Fprintf(out, "Wrote %s and %s. They contain private keys.\n", paths[0], paths[1])
	return explain(out, p)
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

func explain(out io.Writer, p *sides.Pair) error {
	lasts := "does not expire"
	if !p.Expires.IsZero() {
		lasts = "is valid until " + p.Expires.UTC().Format(time.RFC3339)
	}
	_, err := fmt.Fprintf(out, `
The pair %s. Use it in the two Syncs:

  # With the copy. Its status.address then gives ADDRESS.
  source: {listen: {secretRef: {name: %s}}}
  # With the data.
  target: {remote: {address: ADDRESS, serverName: %q, secretRef: {name: %s}}}
`, lasts, sides.SecretName(p.Name, sides.Receiver), p.ServerNames[0], sides.SecretName(p.Name, sides.Sender))
	return err
}
