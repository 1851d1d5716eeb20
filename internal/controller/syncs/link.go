package syncs

import (
	"cmp"
	"context"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

const (
	certificateLifetime = 365 * 24 * time.Hour
	renewAfter          = certificateLifetime / 3

	// annotationKeys lists a Service's annotations that came from the Sync. Others are left alone.
	annotationKeys = moverpod.KeyPrefix + "annotations"
)

func serverName(sync *v1alpha1.Sync) string {
	return namePrefix + sync.Name + "." + sync.Namespace + ".svc"
}

// ownSecretName cannot be that of a user's Secret, or an earlier Sync's. The
// manager has no way to check, as it may not read Secrets.
func ownSecretName(sync *v1alpha1.Sync) string {
	return namePrefix + sync.Name + "-" + moverrun.Digest(sync.UID)
}

// newSecret serves both movers, so that a renewal is one write. The CA's key is thrown away.
func newSecret(sync *v1alpha1.Sync) (*corev1.Secret, error) {
	ca, err := peercert.NewAuthority(namePrefix+sync.Name+"-ca", certificateLifetime)
	if err != nil {
		return nil, err
	}
	pair, err := ca.Issue(peercert.Request{Subject: pkix.Name{CommonName: namePrefix + sync.Name}, Hosts: []string{serverName(sync)}, Client: true})
	if err != nil {
		return nil, err
	}
	return &corev1.Secret{
		ObjectMeta: ownedBy(sync, ownSecretName(sync)), Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{moverapi.KeyTLSCert: pair.Cert, moverapi.KeyTLSKey: pair.Key, moverapi.KeyCA: ca.Cert},
	}, nil
}

// ensureSecret writes the certificate of a claim-to-claim Sync when it is due, or may be missing.
func (p *pass) ensureSecret(ctx context.Context) error {
	launches := p.movers[receiver].Start || p.movers[sender].Start
	if !isLocal(p.sync) || !launches && !p.ends[receiver].pod.Live() && !p.ends[sender].pod.Live() {
		return nil
	}
	age := p.now.Sub(p.record.Issued.Time())
	due := age >= renewAfter || age < -time.Hour
	missed := slices.ContainsFunc(p.ends[:], func(e end) bool { return e.pod != nil && e.pod.State.Cause.Reason == moverpod.ReasonSecretMissing })
	if !due {
		p.outcome = p.outcome.After(renewAfter - age)
		if !launches && !missed {
			return nil
		}
	}
	secret, err := newSecret(p.sync)
	if err != nil {
		return err
	}
	if err = p.Client.Create(ctx, secret); apierrors.IsAlreadyExists(err) {
		if !due {
			return nil
		}
		err = p.Client.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s: %w", secret.Name, err)
	}
	p.record.Issued = attempts.At(p.now)
	return nil
}

// shapeService sets the fields that the Sync decides.
func shapeService(service *corev1.Service, sync *v1alpha1.Sync) {
	var want v1alpha1.SyncService
	if listen := sync.Spec.Source.Listen; listen != nil {
		want = listen.Service
	}
	port := corev1.ServicePort{Name: "sync", Protocol: corev1.ProtocolTCP, Port: cmp.Or(want.Port, moverapi.SyncPort), TargetPort: intstr.FromInt32(moverapi.SyncPort)}
	service.Spec.Type = cmp.Or(want.Type, corev1.ServiceTypeClusterIP)
	if service.Spec.Type != corev1.ServiceTypeClusterIP && len(service.Spec.Ports) > 0 {
		port.NodePort = service.Spec.Ports[0].NodePort
	}
	service.Spec.Ports = []corev1.ServicePort{port}
	service.Spec.Selector = map[string]string{v1alpha1.LabelSync: sync.Name, moverpod.LabelSide: receiver.String()}

	for key := range strings.SplitSeq(service.Annotations[annotationKeys], ",") {
		delete(service.Annotations, key)
	}
	delete(service.Annotations, annotationKeys)
	if len(want.Annotations) > 0 {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, annotationKeys, strings.Join(slices.Sorted(maps.Keys(want.Annotations)), ","))
	}
	for key, value := range want.Annotations {
		service.Annotations[key] = string(value)
	}
}

// ensureService keeps a Service in front of the receiver, so that its address outlasts pods.
func (p *pass) ensureService(ctx context.Context) error {
	if p.sync.Spec.Target.ClaimName == "" {
		return nil
	}
	if p.service != nil {
		shaped := p.service.DeepCopy()
		shapeService(shaped, p.sync)
		if equality.Semantic.DeepEqual(shaped, p.service) {
			return nil
		}
		return p.Client.Update(ctx, shaped)
	}
	service := &corev1.Service{ObjectMeta: ownedBy(p.sync, namePrefix+p.sync.Name)}
	shapeService(service, p.sync)
	err := p.Client.Create(ctx, service)
	if err == nil {
		p.service = service
		return nil
	} else if !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating Service %s: %w", service.Name, err)
	}
	existing, err := moverrun.Find[corev1.Service](ctx, p.Live, service.Namespace, service.Name)
	if err != nil || existing == nil {
		return cmp.Or(err, reconcile.ErrStale)
	}
	if !metav1.IsControlledBy(existing, p.sync) {
		return reconcile.Retrying("ServiceNameTaken", "Service %s is not this Sync's; delete it, or give the Sync another name", service.Name).After(5 * lookSoon)
	}
	p.service = existing
	return nil
}

// addressOf is empty while a load balancer has none.
func addressOf(service *corev1.Service) string {
	if service == nil || len(service.Spec.Ports) == 0 {
		return ""
	}
	host, port := service.Spec.ClusterIP, service.Spec.Ports[0].Port
	switch ingress := service.Status.LoadBalancer.Ingress; service.Spec.Type {
	case corev1.ServiceTypeNodePort:
		host, port = "", service.Spec.Ports[0].NodePort
	case corev1.ServiceTypeLoadBalancer:
		if len(ingress) == 0 {
			return ""
		}
		host = cmp.Or(ingress[0].Hostname, ingress[0].IP)
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// findService returns nil unless the Sync owns it.
func findService(ctx context.Context, reader client.Reader, sync *v1alpha1.Sync) (*corev1.Service, error) {
	service, err := moverrun.Find[corev1.Service](ctx, reader, sync.Namespace, namePrefix+sync.Name)
	if service == nil || !metav1.IsControlledBy(service, sync) {
		return nil, err
	}
	return service, nil
}
