package results

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

func TestWhichRecentFindingGivesWay(t *testing.T) {
	entry := func(reason v1alpha1.Reason, key string, after time.Duration) v1alpha1.RecentFinding {
		return v1alpha1.RecentFinding{Reason: reason, Key: key, LastSeen: metav1.NewTime(startTime.Add(after))}
	}
	tests := []struct {
		name string
		// The list has one entry with the reason first, whose key is "first", and then others, of which "1" is the oldest.
		first, others, added v1alpha1.Reason
		after                time.Duration
		wantGone             string
	}{
		{name: "none to an equal while all are recent", first: v1alpha1.Kept, others: v1alpha1.Kept, added: v1alpha1.Kept, after: time.Minute},
		{name: "the oldest to an equal later on", first: v1alpha1.Kept, others: v1alpha1.Kept, added: v1alpha1.Kept, after: time.Hour, wantGone: "first"},
		{name: "a less severe one at once", first: v1alpha1.Kept, others: v1alpha1.Audited, added: v1alpha1.Kept, wantGone: "1"},
		{name: "even an error to a reason that has no entry", first: v1alpha1.Violation, others: v1alpha1.Violation, added: v1alpha1.Missed, wantGone: "first"},
		{name: "never the only one of its reason", first: v1alpha1.Missed, others: v1alpha1.Violation, added: v1alpha1.Violation},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var recent recentFindings
			recent.add(entry(test.first, "first", 0))
			for i := 1; i < 20; i++ {
				recent.add(entry(test.others, fmt.Sprint(i), time.Duration(i)*time.Second))
			}
			before := recent.list()
			recent.add(entry(test.added, "added", test.after))
			gone := ""
			for _, old := range before {
				if indexOfRecent(recent.entries, old) < 0 {
					gone += old.Key
				}
			}
			wantEqual(t, "the entry that gave way", gone, test.wantGone)
			wantEqual(t, "the number of entries", len(recent.entries), 20)
		})
	}
}

func TestTheMessagesOfOneCheckHideNothingElse(t *testing.T) {
	var recent recentFindings
	add := func(rule, message string, after time.Duration) (isListed bool) {
		entry := v1alpha1.RecentFinding{Reason: v1alpha1.Violation, Rule: rule, Message: message, LastSeen: metav1.NewTime(startTime.Add(after))}
		recent.add(entry)
		return indexOfRecent(recent.entries, entry) >= 0
	}
	add("first", "m", 0)
	for i := range 100 {
		wantEqual(t, fmt.Sprint("whether there is room for message ", i), add("owned", fmt.Sprint(i), time.Second), i < 19)
	}
	wantEqual(t, "whether another check gets a place", add("second", "m", time.Second), true)
	for i := range 100 {
		wantEqual(t, fmt.Sprint("whether an old message gives way to message ", i), add("owned", fmt.Sprint("later ", i), time.Hour), i < 18)
	}
	list := recent.list()
	wantEqual(t, "the other checks", []any{len(list), list[0].Rule, list[19].Rule}, []any{20, "first", "second"})
}

// "arcmeta status" takes a child that is younger than every lastSeen for one that the controller has not seen.
func TestLastSeenNeverGoesBack(t *testing.T) {
	var recent recentFindings
	for _, second := range []int64{20, 10} {
		recent.add(v1alpha1.RecentFinding{Reason: v1alpha1.CreateOnly, Count: 1, LastSeen: metav1.Unix(second, 0)})
	}
	if got := recent.list()[0]; got.Count != 2 || !got.LastSeen.Time.Equal(time.Unix(20, 0)) {
		t.Errorf("got %+v", got)
	}
}
