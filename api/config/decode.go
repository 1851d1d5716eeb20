package config

import (
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/json"
)

// UnmarshalJSON refuses unknown fields, with an example of the valid ones.
func (a *ReplicaSpreadArgs) UnmarshalJSON(data []byte) error {
	type plain ReplicaSpreadArgs
	if err := decodeStrictly(data, (*plain)(a)); err != nil {
		return fmt.Errorf("%w; a valid example is {spreadByOwner: true}", err)
	}
	return nil
}

// UnmarshalJSON refuses unknown fields, with an example of the valid ones.
func (a *DiskHeadroomArgs) UnmarshalJSON(data []byte) error {
	type plain DiskHeadroomArgs
	// metav1.Duration's own errors do not name the field.
	fields := struct {
		*plain
		StaleAfter *string `json:"staleAfter"`
	}{plain: (*plain)(a)}
	if err := decodeStrictly(data, &fields); err != nil {
		return fmt.Errorf("%w; a valid example is "+
			"{onUnknown: Reject, staleAfter: 3m, surveyNamespace: kubestow-system, pools: [{name: data, storageClasses: [local-path]}]}", err)
	}
	if fields.StaleAfter != nil {
		d, err := time.ParseDuration(*fields.StaleAfter)
		if err != nil {
			return fmt.Errorf("staleAfter: %q is not a duration; a valid example is 3m", *fields.StaleAfter)
		}
		a.StaleAfter = &metav1.Duration{Duration: d}
	}
	return nil
}

func decodeStrictly[T any](data []byte, into *T) error {
	unknown, err := json.UnmarshalStrict(data, into)
	return errors.Join(append(unknown, err)...)
}
