package cluster

import (
	"testing"
	"testing/synctest"
	"time"

	"arcmeta.dev/arcmeta/evaluator/internal/fakeapi"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/objectcache"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
)

// A standby drops the records of the jobs that the leader claims to have seen end.
func TestALeaderClaimsNoTimeInWhichItCouldNotSeeJobsEnd(t *testing.T) {
	for resource, want := range map[string][2]time.Duration{
		"pods":             {0, 5 * time.Minute},
		"ephemeralrunners": {0, 5 * time.Minute},
		"namespaces":       {2 * time.Minute, 7 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			api := fakeapi.New()
			client, err := kubeclient.New(api.Config())
			if err != nil {
				t.Fatal(err)
			}
			objects := objectcache.New(client, objectcache.Scope{})
			policies := policycache.New(client, objects, policycache.Options{})
			go func() { _ = objects.Start(t.Context()) }()
			go func() { _ = policies.Start(t.Context()) }()
			<-policies.Synced()
			lock := syncedLock{campaigningSince: time.Now()}
			time.Sleep(time.Minute)

			api.SetWatches(resource, fakeapi.Broken)
			time.Sleep(time.Minute)
			whileBroken := lock.watchedFor(policies)
			api.SetWatches(resource, fakeapi.Healthy)
			time.Sleep(5 * time.Minute)
			if got := [2]time.Duration{whileBroken, lock.watchedFor(policies)}; got != want {
				t.Errorf("while the watch of %s is broken, and after that, it claims %v, want %v", resource, got, want)
			}
		})
	}
}
