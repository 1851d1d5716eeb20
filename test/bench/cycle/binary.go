package cycle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

// A binary is a scheduler's running process.
type binary struct {
	*process.Process
	url  string
	http *http.Client
}

// startBinary returns once the scheduler has loaded the cluster and queued its pods.
func (r *Rig) startBinary(ctx context.Context, program string, config *configv1.KubeSchedulerConfiguration, port int) (*binary, error) {
	base := filepath.Join(r.stateDir, "measured-"+program)
	text, err := yaml.Marshal(config)
	if err != nil {
		return nil, err
	}
	pair, err := r.controlPlane.ServingCert(program, controlplane.Loopback)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(pair.Write(base), os.WriteFile(base+".yaml", text, 0o600)); err != nil {
		return nil, err
	}
	b := &binary{url: "https://" + process.Address(controlplane.Loopback, port)}
	if b.http, err = rest.HTTPClientFor(r.controlPlane.Admin); err != nil {
		return nil, err
	}
	b.Process, err = process.Start(process.Spec{
		Path: filepath.Join(binDir, program),
		Args: []string{
			"--config=" + base + ".yaml",
			"--bind-address=" + controlplane.Loopback, "--secure-port=" + strconv.Itoa(port),
			"--tls-cert-file=" + base + ".crt", "--tls-private-key-file=" + base + ".key",
			"--authentication-kubeconfig=" + r.kubeconfig(), "--authorization-kubeconfig=" + r.kubeconfig(),
		},
		LogPath: filepath.Join(r.logDir, "measured-"+program+".log"),
	})
	if err != nil {
		return nil, err
	}
	if err := b.WaitReady(ctx, func(ctx context.Context) error {
		_, err := process.Get(ctx, b.http, b.url+"/readyz")
		return err
	}); err != nil {
		b.Kill()
		return nil, err
	}
	return b, nil
}

// cpu scrapes the metrics, so that the memory which a scrape takes counts too.
func (b *binary) cpu(ctx context.Context) (time.Duration, error) {
	metrics, err := process.Get(ctx, b.http, b.url+"/metrics")
	if err != nil {
		return 0, err
	}
	var seconds float64
	_, value, _ := strings.Cut(metrics, "\nprocess_cpu_seconds_total ")
	if _, err := fmt.Sscan(value, &seconds); err != nil {
		return 0, fmt.Errorf("reading process_cpu_seconds_total: %w", err)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

func (b *binary) peakResidentMiB() (float64, error) {
	bytes, err := b.PeakResident()
	return float64(bytes) / (1 << 20), err
}
