package cluster

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/evaluator/usage/meter"
)

func TestAnotherLeadersShiftGrowsOnlyWithItsRenewals(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	var other otherLeader
	for i, read := range []struct {
		holder, version, settings string
		want                      meter.Shift
	}{
		{"a", "1", `{"meteringFor":"50s"}`, meter.Shift{From: at(51), Elected: at(101)}},
		{"a", "2", `{"meteringFor":"60s"}`, meter.Shift{From: at(51), Elected: at(101), Until: at(100)}},
		{"a", "2", `{"meteringFor":"60s"}`, meter.Shift{From: at(51), Elected: at(101), Until: at(100)}},
		{"", "3", "", meter.Shift{From: at(51), Elected: at(101), Until: at(100)}},
		{"self", "4", `{"meteringFor":"1s"}`, meter.Shift{From: at(51), Elected: at(101), Until: at(100)}},
		{"without usage", "5", `{}`, meter.Shift{From: at(151), Elected: at(151), Until: at(140)}},
	} {
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{ResourceVersion: read.version, Annotations: map[string]string{settingsAnnotation: read.settings}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &read.holder},
		}
		start := int64(100 + 10*i)
		if other.observe(lease, "self", at(start), at(start+1)); other.lastShift() != read.want {
			t.Errorf("after read %d the shift is %v, want %v", i, other.lastShift(), read.want)
		}
	}
}
