package measure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

const (
	summaryInterval = 15 * time.Second
	summaryTimeout  = 15 * time.Second
	maxSummaryBytes = 8 << 20
)

// Kubelet reads the summary of the node's own kubelet. Going through the API
// server would need nodes/proxy, which also allows running commands in any pod.
type Kubelet struct {
	http    *http.Client
	getNode func(context.Context) (*corev1.Node, error)
	address string
}

// NewKubelet does not touch the network. getNode is for kubelet's address.
func NewKubelet(base *rest.Config, insecure bool, getNode func(context.Context) (*corev1.Node, error)) (*Kubelet, error) {
	cfg := rest.CopyConfig(base)
	cfg.ServerName = ""
	cfg.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	if insecure {
		cfg.Insecure, cfg.CAFile, cfg.CAData = true, "", nil
	}
	transport, err := rest.TransportFor(cfg)
	if err != nil {
		return nil, err
	}
	return &Kubelet{getNode: getNode, http: &http.Client{
		Transport: transport,
		Timeout:   summaryTimeout,
		// The transport adds the token to every request, so none may lead elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// kubeletView is what only kubelet can measure.
type kubeletView struct {
	// written has the bytes of each pod's logs and writable layers on kubelet's filesystem.
	written map[types.UID]int64
	// images is nil unless they are on another filesystem.
	images *fsStats
}

func (k *Kubelet) view(ctx context.Context) (*kubeletView, error) {
	if k.address == "" {
		node, err := k.getNode(ctx)
		if err != nil {
			return nil, err
		}
		if k.address, err = kubeletAddress(node); err != nil {
			return nil, err
		}
	}
	view, err := k.fetch(ctx)
	if err != nil {
		k.address = ""
	}
	return view, err
}

func (k *Kubelet) fetch(ctx context.Context) (*kubeletView, error) {
	where := url.URL{Scheme: "https", Host: k.address, Path: "/stats/summary"}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, where.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := k.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", where.String(), response.Status)
	}
	var s summary
	if err := json.NewDecoder(io.LimitReader(response.Body, maxSummaryBytes)).Decode(&s); err != nil {
		return nil, fmt.Errorf("read up to 8Mi of %s: %w", where.String(), err)
	}
	view := &kubeletView{written: s.written()}
	if images := s.Node.Runtime.ImageFs; images.CapacityBytes > 0 && !images.looksLike(s.Node.Fs) {
		view.images = &images
	}
	return view, nil
}

func kubeletAddress(node *corev1.Node) (string, error) {
	port := int(node.Status.DaemonEndpoints.KubeletEndpoint.Port)
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeInternalDNS, corev1.NodeHostName} {
		for _, address := range node.Status.Addresses {
			if address.Type == kind && port > 0 {
				return net.JoinHostPort(address.Address, strconv.Itoa(port)), nil
			}
		}
	}
	return "", errors.New("the Node's status has no internal address and port for its kubelet")
}

// summary is the part of kubelet's stats.v1alpha1 Summary that concerns disks.
type summary struct {
	Node struct {
		Fs      fsStats `json:"fs"`
		Runtime struct {
			ImageFs     fsStats  `json:"imageFs"`
			ContainerFs *fsStats `json:"containerFs"`
		} `json:"runtime"`
	} `json:"node"`
	Pods []struct {
		PodRef struct {
			UID types.UID `json:"uid"`
		} `json:"podRef"`
		Containers []struct {
			Rootfs fsStats `json:"rootfs"`
			Logs   fsStats `json:"logs"`
		} `json:"containers"`
	} `json:"pods"`
}

type fsStats struct {
	CapacityBytes  int64 `json:"capacityBytes"`
	AvailableBytes int64 `json:"availableBytes"`
	UsedBytes      int64 `json:"usedBytes"`
}

// looksLike tells disks apart by their figures, as the summary names no devices.
func (a fsStats) looksLike(b fsStats) bool {
	return a.CapacityBytes == b.CapacityBytes && distance(a.AvailableBytes, b.AvailableBytes) <= a.CapacityBytes/20
}

// written leaves out emptyDirs, whose figures here are minutes old, and writable layers that are on a disk of their own.
func (s *summary) written() map[types.UID]int64 {
	layers := s.Node.Runtime.ImageFs
	if s.Node.Runtime.ContainerFs != nil {
		layers = *s.Node.Runtime.ContainerFs
	}
	written := map[types.UID]int64{}
	for _, pod := range s.Pods {
		var bytes int64
		for _, container := range pod.Containers {
			bytes += container.Logs.UsedBytes
			if layers.looksLike(s.Node.Fs) {
				bytes += container.Rootfs.UsedBytes
			}
		}
		if bytes > 0 {
			written[pod.PodRef.UID] = bytes
		}
	}
	return written
}
