package pair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"kubestow.io/kubestow/internal/cli/internal/sides"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const undoTimeout = 15 * time.Second

// A sideSecret is one side's Secret in its cluster.
type sideSecret struct {
	secrets                 corev1client.SecretInterface
	server, namespace, name string
	// stored is nil while there is none.
	stored *corev1.Secret
}

type sideSecrets [2]*sideSecret

func connect(p sides.Place, kube *genericclioptions.ConfigFlags, given *pflag.FlagSet, name string) (*sideSecret, error) {
	kube, err := p.Flags(kube, given)
	if err != nil {
		return nil, err
	}
	config, err := kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	if p.Namespace == "" {
		if p.Namespace, _, err = kube.ToRawKubeConfigLoader().Namespace(); err != nil {
			return nil, err
		}
	}
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &sideSecret{secrets: client.Secrets(p.Namespace), server: config.Host, namespace: p.Namespace, name: name}, nil
}

func (e *sideSecret) String() string {
	return fmt.Sprintf("Secret %s/%s at %s", e.namespace, e.name, e.server)
}

func (o options) apply(ctx context.Context, ends sideSecrets, out io.Writer) error {
	for _, e := range ends {
		stored, err := e.secrets.Get(ctx, e.name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err) && o.renew:
			return fmt.Errorf("there is no %s to renew; check the context and namespace, or make both anew with --replace", e)
		case apierrors.IsNotFound(err):
			continue
		case err != nil:
			return fmt.Errorf("looking for %s: %w", e, err)
		case !sides.IsOurs(stored):
			return fmt.Errorf("%s exists, and kubectl stow pair did not make it; choose another name", e)
		case !o.renew && !o.replace:
			return fmt.Errorf("%s exists; use --renew, or --replace to revoke its key", e)
		}
		e.stored = stored
	}
	p, err := o.issue(sides.ServerNamesIn(ends[sides.Receiver].stored))
	if err != nil {
		return err
	}
	if o.renew {
		err = ends.renew(ctx, p, o.overlap, out)
	} else {
		err = ends.write(ctx, out, "written", func(side int, s *corev1.Secret) { p.Install(s, side, p.CA) }, p)
	}
	if err != nil {
		return err
	}
	return explain(out, p)
}

// renew has both sides trust the new CA before either uses it, and the old one until neither
// does. Kubelets deliver the Secrets at different times, and any mix of neighbouring steps can connect.
func (ends sideSecrets) renew(ctx context.Context, p *sides.Pair, overlap time.Duration, out io.Writer) error {
	if !sides.Trusts(ends[sides.Sender].stored, ends[sides.Receiver].stored) || !sides.Trusts(ends[sides.Receiver].stored, ends[sides.Sender].stored) {
		return fmt.Errorf("%s and %s are not a pair; check the contexts and namespaces, or use --replace", ends[sides.Sender], ends[sides.Receiver])
	}
	for i, step := range []struct {
		done   string
		change func(side int, s *corev1.Secret)
	}{
		{"trusts the old and the new keys", func(_ int, s *corev1.Secret) { s.Data[moverapi.KeyCA] = slices.Concat(p.CA, s.Data[moverapi.KeyCA]) }},
		{"has its new key", func(side int, s *corev1.Secret) { p.Install(s, side, s.Data[moverapi.KeyCA]) }},
		{"renewed, and trusts no old key", func(side int, s *corev1.Secret) { p.Install(s, side, p.CA) }},
	} {
		if i > 0 {
			_, _ = fmt.Fprintf(out, "Waiting %s for kubelets to deliver that.\n", overlap)
			select {
			case <-ctx.Done():
				return errors.New("interrupted; the pair still works, and still trusts its old keys, so run the command again")
			case <-time.After(overlap):
			}
		}
		if err := ends.write(ctx, out, step.done, step.change, p); err != nil {
			return err
		}
	}
	return nil
}

// write changes both Secrets, starting from p's where there is none. Two
// clusters have no transaction, so it tries both as a dry run first.
func (ends sideSecrets) write(ctx context.Context, out io.Writer, done string, change func(side int, s *corev1.Secret), p *sides.Pair) error {
	var wanted [2]*corev1.Secret
	for side, e := range ends {
		if wanted[side] = e.stored.DeepCopy(); e.stored == nil {
			wanted[side] = p.Secret(side, e.namespace)
		}
		change(side, wanted[side])
		if _, err := e.put(ctx, wanted[side], metav1.DryRunAll); err != nil {
			return err
		}
	}
	fresh := ends[sides.Sender].stored == nil
	for side, e := range ends {
		stored, err := e.put(ctx, wanted[side])
		switch {
		case err == nil:
		case side == sides.Sender:
			return err
		case fresh:
			return errors.Join(err, ends[sides.Sender].undo(ctx, out))
		default:
			return fmt.Errorf("%w; only the sender's has changed, so run the command again", err)
		}
		e.stored = stored
		_, _ = fmt.Fprintf(out, "%s: %s\n", e, done)
	}
	return nil
}

// put fails if the Secret has appeared or changed since it was read.
func (e *sideSecret) put(ctx context.Context, s *corev1.Secret, dryRun ...string) (stored *corev1.Secret, err error) {
	if e.stored == nil {
		stored, err = e.secrets.Create(ctx, s, metav1.CreateOptions{DryRun: dryRun})
	} else {
		stored, err = e.secrets.Update(ctx, s, metav1.UpdateOptions{DryRun: dryRun})
	}
	if err != nil {
		return nil, fmt.Errorf("writing %s: %w", e, err)
	}
	return stored, nil
}

// undo deletes the Secret that this run created, even after an interrupt.
func (e *sideSecret) undo(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	if err := e.secrets.Delete(ctx, e.name, *metav1.NewPreconditionDeleteOptions(string(e.stored.UID))); err != nil {
		return fmt.Errorf("%s is left over, so use --replace next time: %w", e, err)
	}
	_, _ = fmt.Fprintf(out, "%s: deleted again\n", e)
	return nil
}
