package podintent

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type keys = map[string]string

var grouped = keys{"kubestow.io/replica-group": "db"}

func TestParseSpread(t *testing.T) {
	for name, c := range map[string]struct {
		labels, annotations keys
		want                Spread
		wantErr             bool
	}{
		"no group": {annotations: keys{"kubestow.io/spread": "Required"}},
		"defaults": {labels: grouped, want: Spread{Group: "db", Required: true, MaxPerDomain: 1}},
		"lower case": {labels: grouped, annotations: keys{"kubestow.io/spread": "required"},
			want: Spread{Group: "db", Required: true, MaxPerDomain: 1}},
		"everything": {labels: grouped, annotations: keys{"kubestow.io/spread": " PREFERRED ", "kubestow.io/spread-by": "rack ", "kubestow.io/max-per-domain": " 3"},
			want: Spread{Group: "db", By: "rack", MaxPerDomain: 3}},
		"malformed keeps the group": {labels: grouped, annotations: keys{"kubestow.io/max-per-domain": "0"},
			want: Spread{Group: "db", Required: true, MaxPerDomain: 1}, wantErr: true},
	} {
		got, err := ParseSpread(&metav1.ObjectMeta{Labels: c.labels, Annotations: c.annotations})
		if got != c.want || (err != nil) != c.wantErr {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

func TestValidate(t *testing.T) {
	for name, c := range map[string]struct {
		labels, annotations keys
		want                []string
	}{
		"valid": {labels: grouped, annotations: keys{"kubestow.io/disk": "1Gi", "kubestow.io/applied": "x", "other.kubestow.io/x": "", "disk": "?"}},
		"every error at once": {
			labels:      grouped,
			annotations: keys{"kubestow.io/spread": "yes", "kubestow.io/spread-by": "a,b", "kubestow.io/max-per-domain": "two", "kubestow.io/disk": "-1"},
			want: []string{
				`m.annotations[kubestow.io/spread]: Invalid value: "yes": must be "Required" or "Preferred"`,
				`m.annotations[kubestow.io/spread-by]: Invalid value: "a,b": must be the key of one node label, such as "topology.kubernetes.io/zone"`,
				`m.annotations[kubestow.io/max-per-domain]: Invalid value: "two": must be a whole number from 1 to 2147483647, such as "2"`,
				`m.annotations[kubestow.io/disk]: Invalid value: "-1": "-1" is negative; write a size such as "10Gi"`,
			},
		},
		"misspelt": {
			labels:      keys{"kubestow.io/group": "db"},
			annotations: keys{"kubestow.io/dsik": "", "kubestow.io/disk-size": "", "KubeStow.io/disk": "", "kubestow.io/spreadBy": ""},
			want: []string{
				`m.labels[kubestow.io/group]: Forbidden: unknown label; did you mean the label "kubestow.io/replica-group: postgres"?`,
				`m.annotations[KubeStow.io/disk]: Forbidden: unknown annotation; did you mean the annotation "kubestow.io/disk: 10Gi"?`,
				`m.annotations[kubestow.io/disk-size]: Forbidden: unknown annotation; did you mean the annotation "kubestow.io/disk: 10Gi"?`,
				`m.annotations[kubestow.io/dsik]: Forbidden: unknown annotation; did you mean the annotation "kubestow.io/disk: 10Gi"?`,
				`m.annotations[kubestow.io/spreadBy]: Forbidden: unknown annotation; did you mean the annotation "kubestow.io/spread-by: topology.kubernetes.io/zone"?`,
			},
		},
		"misplaced": {
			labels:      keys{"kubestow.io/disk": "1Gi", "kubestow.io/profile": "x"},
			annotations: grouped,
			want: []string{
				`m.labels[kubestow.io/disk]: Forbidden: has no effect as a pod label; write it as the annotation "kubestow.io/disk: 10Gi"`,
				`m.labels[kubestow.io/profile]: Forbidden: has no effect as a pod label; write it as the namespace label "kubestow.io/profile: default"`,
				`m.annotations[kubestow.io/replica-group]: Forbidden: has no effect as a pod annotation; write it as the label "kubestow.io/replica-group: postgres"`,
			},
		},
		"role": {labels: keys{"kubestow.io/role": "importer"}},
		"unknown role": {
			labels: keys{"kubestow.io/role": "Mover"},
			want:   []string{`m.labels[kubestow.io/role]: Invalid value: "Mover": must be "mover" or "importer"`},
		},
		"empty group": {
			labels: keys{"kubestow.io/replica-group": ""},
			want:   []string{`m.labels[kubestow.io/replica-group]: Required value: name the group, such as "postgres"`},
		},
		"settings without a group": {
			annotations: keys{"kubestow.io/spread": "Required"},
			want:        []string{`m.annotations[kubestow.io/spread]: Forbidden: has no effect without a replica group; add a label such as "kubestow.io/replica-group: postgres"`},
		},
	} {
		var got []string
		for _, err := range Validate(&metav1.ObjectMeta{Labels: c.labels, Annotations: c.annotations}, field.NewPath("m")) {
			got = append(got, err.Error())
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
