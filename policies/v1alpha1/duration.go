package v1alpha1

import (
	"errors"
	"regexp"
	"time"
)

// Duration is a length of time in hours, minutes and seconds, such as 6h or 1h30m.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))*$`
type Duration string

// durationPattern is that of the CRDs, so that the CLI refuses what the API server would.
var durationPattern = regexp.MustCompile(`^([0-9]+(\.[0-9]+)?(ms|s|m|h))*$`)

// Parse returns the length of time, which is zero for an empty Duration.
func (d Duration) Parse() (time.Duration, error) {
	parsed, err := time.ParseDuration(string(d))
	if d != "" && (err != nil || len(d) > 32 || !durationPattern.MatchString(string(d))) {
		return 0, errors.New("must be a duration in h, m or s, such as 90m, or 120h for five days")
	}
	return parsed, nil
}
