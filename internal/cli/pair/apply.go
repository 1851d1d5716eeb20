package pair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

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
		case stored.Labels[managedByLabel] != managedByPair || stored.Type != corev1.SecretTypeTLS:
			return fmt.Errorf("%s exists, and kubectl stow pair did not make it; choose another name", e)
		case !o.renew && !o.replace:
			return fmt.Errorf("%s exists; use --renew, or --replace to revoke its key", e)
		}
		e.stored = stored
	}
	p, err := o.issue(serverNamesIn(ends[receiver].stored))
	if err != nil {
		return err
	}
	if o.renew {
		err = ends.renew(ctx, p, o.overlap, out)
	} else {
		err = ends.write(ctx, out, "written", func(side int, s *corev1.Secret) { p.install(s, side, p.ca) }, p)
	}
	if err != nil {
		return err
	}
	return p.explain(out)
}

// renew has both sides trust the new CA before either uses it. Kubelets deliver
// the Secrets at different times, and any mix of neighbouring steps can connect.
func (ends sideSecrets) renew(ctx context.Context, p *pair, overlap time.Duration, out io.Writer) error {
	if !trusts(ends[sender].stored, ends[receiver].stored) || !trusts(ends[receiver].stored, ends[sender].stored) {
		return fmt.Errorf("%s and %s are not a pair; check the contexts and namespaces, or use --replace", ends[sender], ends[receiver])
	}
	err := ends.write(ctx, out, "trusts the old and the new keys", func(_ int, s *corev1.Secret) {
		s.Data[moverapi.KeyCA] = slices.Concat(p.ca, s.Data[moverapi.KeyCA])
	}, p)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "Waiting %s for kubelets to deliver that.\n", overlap)
	select {
	case <-ctx.Done():
		return errors.New("interrupted; the old keys still work, so run the command again")
	case <-time.After(overlap):
	}
	return ends.write(ctx, out, "renewed", func(side int, s *corev1.Secret) {
		p.install(s, side, validAfter(s.Data[moverapi.KeyCA], time.Now()))
	}, p)
}

// write changes both Secrets, starting from p's where there is none. Two
// clusters have no transaction, so it tries both as a dry run first.
func (ends sideSecrets) write(ctx context.Context, out io.Writer, done string, change func(side int, s *corev1.Secret), p *pair) error {
	var wanted [2]*corev1.Secret
	for side, e := range ends {
		if wanted[side] = e.stored.DeepCopy(); e.stored == nil {
			wanted[side] = p.secret(side, e.namespace)
		}
		change(side, wanted[side])
		if _, err := e.put(ctx, wanted[side], metav1.DryRunAll); err != nil {
			return err
		}
	}
	fresh := ends[sender].stored == nil
	for side, e := range ends {
		stored, err := e.put(ctx, wanted[side])
		switch {
		case err == nil:
		case side == sender:
			return err
		case fresh:
			return errors.Join(err, ends[sender].undo(ctx, out))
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
