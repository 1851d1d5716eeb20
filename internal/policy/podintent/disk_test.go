package podintent

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func diskMeta(value string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Annotations: map[string]string{"kubestow.io/disk": value}}
}

func TestParseDiskAccepts(t *testing.T) {
	for value, want := range map[string][]PoolBytes{
		"10G":                      {{"node", 10e9}},
		"10Gi":                     {{"node", 10 << 30}},
		"1.5Ti":                    {{"node", 3 << 39}},
		".5Gi":                     {{"node", 1 << 29}},
		"0.1Ki":                    {{"node", 103}},
		"1e9":                      {{"node", 1e9}},
		"4096":                     {{"node", 4096}},
		"0":                        {{"node", 0}},
		"32Pi":                     {{"node", MaxBytes}},
		" 10Gi\n":                  {{"node", 10 << 30}},
		"fast=10Gi , data = 200Gi": {{"data", 200 << 30}, {"fast", 10 << 30}},
		"a=1,2nd=2":                {{"2nd", 2}, {"a", 1}},
		"1Gi,data=2Gi":             {{"data", 2 << 30}, {"node", 1 << 30}},
	} {
		got, err := ParseDisk(diskMeta(value))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%q: error %v, (-want +got):\n%s", value, err, diff)
		}
	}
}

func TestParseDiskRefuses(t *testing.T) {
	const notASize = ` is not a size; write one such as "10Gi", "10G" or "1.5Ti"`
	const lacksSize = `lacks a size; write "10Gi" or "data=200Gi,fast=10Gi"`
	for value, want := range map[string]string{
		"10GB!":                 `"10GB!"` + notASize,
		"lots":                  `"lots"` + notASize,
		"1.2.3Gi":               `"1.2.3Gi"` + notASize,
		"1e999999999":           `"1e999999999"` + notASize,
		"5n":                    `"5n"` + notASize,
		"data:10Gi":             `"data:10Gi"` + notASize,
		"10GB":                  `"10GB" has an unknown unit; write "10G" (powers of 1000) or "10Gi" (powers of 1024)`,
		"10K":                   `"10K" has an unknown unit; write "10k" (powers of 1000) or "10Ki" (powers of 1024)`,
		"data=10GiB":            `"10GiB" has an unknown unit; write "10Gi"`,
		"10 gi":                 `"10 gi" has an unknown unit; write "10Gi"`,
		"10B":                   `"10B" has an unknown unit; write "10" for bytes`,
		"500m":                  `"500m" means thousandths of a byte; write "500Mi" or "500M"`,
		"1.5":                   `"1.5" is not a whole number of bytes; add a unit, as in "1.5Gi"`,
		"-1Gi":                  `"-1Gi" is negative; write a size such as "10Gi"`,
		"9Ei":                   `"9Ei" is more than the limit of 32Pi; write a size such as "10Gi"`,
		"1e99":                  `"1e99" is more than the limit of 32Pi; write a size such as "10Gi"`,
		"a=20Pi,b=20Pi":         `adds up to more than the limit of 32Pi; write sizes such as "data=200Gi,fast=10Gi"`,
		"":                      lacksSize,
		"data=1,5Gi":            `has a comma inside a number; write "1.5Gi" or "1500Mi", and keep commas for between pools`,
		"data=":                 lacksSize,
		"1Gi,":                  lacksSize,
		"Data=1Gi":              `"Data" is not a pool name; use lower-case letters, digits and "-", as in "data=200Gi"`,
		"1Gi,node=2Gi":          `gives pool "node" two sizes; name each pool once, as in "node=1Gi,data=200Gi"`,
		strings.Repeat(",", 32): `may name at most 32 pools, as in "data=200Gi,fast=10Gi"`,
	} {
		want = `metadata.annotations[kubestow.io/disk]: Invalid value: "` + value + `": ` + want
		if got, err := ParseDisk(diskMeta(value)); got != nil || err == nil || err.Error() != want {
			t.Errorf("%q: got %v and error\n%v\nwant\n%s", value, got, err, want)
		}
	}
}

func TestHugeValueGivesShortMessage(t *testing.T) {
	if _, err := ParseDisk(diskMeta(strings.Repeat("9", 200_000))); err == nil || len(err.Error()) > 400 {
		t.Errorf("got %.500v", err)
	}
}

func TestEphemeralBytes(t *testing.T) {
	storage := func(size string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse(size)}
	}
	container := func(size string) corev1.Container {
		return corev1.Container{Resources: corev1.ResourceRequirements{Requests: storage(size)}}
	}
	sidecar := container("2")
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	emptyDir := func(size string, medium corev1.StorageMedium) corev1.Volume {
		return corev1.Volume{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium, SizeLimit: new(resource.MustParse(size))}}}
	}
	type containers = []corev1.Container

	for name, c := range map[string]struct {
		spec corev1.PodSpec
		want int64
	}{
		"nothing":                 {corev1.PodSpec{Containers: containers{{}}}, 0},
		"containers and overhead": {corev1.PodSpec{Containers: containers{container("1"), container("2")}, Overhead: storage("4")}, 7},
		"only a limit":            {corev1.PodSpec{Containers: containers{{Resources: corev1.ResourceRequirements{Limits: storage("5")}}}}, 5},
		"init before a sidecar":   {corev1.PodSpec{InitContainers: containers{container("10"), sidecar}, Containers: containers{container("1")}}, 10},
		"init after a sidecar":    {corev1.PodSpec{InitContainers: containers{sidecar, container("10")}, Containers: containers{container("1")}}, 12},
		"sidecar and containers":  {corev1.PodSpec{InitContainers: containers{sidecar}, Containers: containers{container("5")}}, 7},
		"overlap counts once":     {corev1.PodSpec{Containers: containers{container("5")}, Volumes: []corev1.Volume{emptyDir("3", ""), emptyDir("4", "")}}, 7},
		"memory is not disk":      {corev1.PodSpec{Volumes: []corev1.Volume{emptyDir("3", corev1.StorageMediumMemory)}}, 0},
		"saturates":               {corev1.PodSpec{Containers: containers{container("1e30"), container("7Ei"), container("7Ei")}}, MaxBytes},
	} {
		if got := EphemeralBytes(&c.spec); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
		if got := HasDiskNeed(&corev1.Pod{Spec: c.spec}); got != (c.want > 0) {
			t.Errorf("%s: HasDiskNeed is %t", name, got)
		}
	}
}

func TestFormatBytes(t *testing.T) {
	for bytes, want := range map[int64]string{
		0: "0", 1023: "1023", 1024: "1Ki", 512 << 20: "512Mi", 3 << 29: "1.5Gi",
		10e9: "9.31Gi", 1<<30 - 1: "1Gi", -1 << 20: "-1Mi", 1<<63 - 1: "8Ei",
	} {
		if got := FormatBytes(bytes); got != want {
			t.Errorf("%d: got %s, want %s", bytes, got, want)
		}
	}
}

func TestPlainPodAllocatesNothing(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
	if n := testing.AllocsPerRun(10, func() {
		_, _ = ParseDisk(&pod.ObjectMeta)
		_, _ = ParseSpread(&pod.ObjectMeta)
		HasDiskNeed(pod)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzParseDisk(f *testing.F) {
	for _, seed := range []string{"10Gi", "a=1e9, b=.5k", "1E", "-", "1e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		needs, err := ParseDisk(diskMeta(value))
		if total := TotalBytes(needs); (err == nil) == (needs == nil) || total < 0 || total > MaxBytes {
			t.Errorf("got %v, %v", needs, err)
		}
	})
}
