package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	policyv1 "k8s.io/api/policy/v1"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/fakeapi"
	"arcmeta.dev/arcmeta/evaluator/internal/holds"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/objectcache"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
	"arcmeta.dev/arcmeta/evaluator/internal/probe"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const protectingSpec = `{"rules":[{"name":"r","targets":["RunnerPod"],"when":"job.assigned","annotations":{"set":{"` + engine.ProtectAnnotation + `":"true"}}}]}`

func evicting(pod string) string {
	return fmt.Sprintf(`{"request":{"uid":"1","operation":"CREATE","subResource":"eviction","namespace":"ci","name":%q,"object":{}}}`, pod)
}

func TestTheGuardReadsOnlyWhatItsCacheMayBeWrongAbout(t *testing.T) {
	runnerSet := arc.SampleRunnerSet("ci")
	pod, busy := arc.SampleChild(runnerSet, v1alpha1.RunnerPod, engine.Job{Repository: "acme/\x1b[2Japi"})
	busy = append(busy, runnerSet)
	var withoutPod []*engine.Object
	for _, o := range busy {
		if o != pod {
			withoutPod = append(withoutPod, o)
		}
	}
	server := cacheReader{cache: objectcache.Of(objectcache.Scope{}, busy...)}
	for name, c := range map[string]struct {
		cached      []*engine.Object
		spec, pod   string
		readFails   bool
		reads       string
		wantRefusal bool
	}{
		"a cached job":             {cached: busy, spec: protectingSpec, pod: pod.Name, wantRefusal: true},
		"a job that is too new":    {cached: sampleObjects(), spec: protectingSpec, pod: pod.Name, reads: "EphemeralRunner", wantRefusal: true},
		"a pod that is too new":    {cached: withoutPod, spec: protectingSpec, pod: pod.Name, reads: "Pod", wantRefusal: true},
		"an idle runner":           {cached: busy, spec: protectingSpec, pod: idleRunner, reads: "EphemeralRunner"},
		"a read that fails":        {cached: sampleObjects(), spec: protectingSpec, pod: pod.Name, readFails: true, reads: "EphemeralRunner"},
		"no policy names the key":  {cached: sampleObjects(), spec: sampleSpec, pod: pod.Name},
		"an unrelated pod":         {cached: busy, spec: protectingSpec, pod: "coredns"},
		"a request without a name": {cached: busy, spec: protectingSpec},
	} {
		t.Run(name, func(t *testing.T) {
			var reads []string
			m := staticMutator(c.cached, compiled(c.spec), evaluator.Options{})
			m.apiServer = readerFunc(func(ctx context.Context, ref arc.Ref) (*engine.Object, error) {
				if reads = append(reads, string(ref.Kind)); c.readFails {
					return failingRead(ctx, ref)
				}
				return server.Get(ctx, ref)
			})
			got := post(t, handlerOf(m), "/evict", evicting(c.pod))
			if strings.Join(reads, " ") != c.reads {
				t.Errorf("it read %v, want %q", reads, c.reads)
			}
			if !c.wantRefusal {
				wantDenial(t, got, "")
				return
			}
			wantDenial(t, got, `ClusterMetadataPolicy p protects this pod, which runs a job of "acme/\x1b[2Japi". To overrule it, run: kubectl delete pod -n ci `+pod.Name)
			if got.Result == nil || got.Result.Code != http.StatusTooManyRequests {
				t.Errorf("the result is %+v, want the code 429", got.Result)
			}
		})
	}
}

func TestTheGuardAllowsAHugeReview(t *testing.T) {
	huge := strings.Replace(evicting(otherRunner), "{}", `{"x":"`+strings.Repeat("x", maxRequestBytes)+`"}`, 1)
	wantDenial(t, post(t, handlerOf(sampleMutator(protectingSpec, failingRead)), "/evict", huge), "")
}

func TestOnlyTheGuardAnswersTheProbeOfAnEviction(t *testing.T) {
	review := strings.Replace(evicting("none"), `"object":{}`, `"dryRun":true,"object":{"metadata":{"annotations":{"`+probe.Annotation+`":"true"}}}`, 1)
	for path, denial := range map[string]string{"/evict": probe.Answer, "/validate": "", "/mutate": ""} {
		wantDenial(t, post(t, handlerOf(sampleMutator(protectingSpec, failingRead)), path, review), denial)
	}
}

func TestWhileAWatchIsBrokenTheGuardReadsAPodThatItHasNeverSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := fakeapi.New()
		api.Create(fakeapi.Parse(policyJSON(protectingSpec)))
		client, err := kubeclient.New(api.Config())
		if err != nil {
			t.Fatal(err)
		}
		m := sampleMutator(protectingSpec, nil)
		m.objects = objectcache.New(client, objectcache.Scope{})
		m.policies = policycache.New(client, m.objects, policycache.Options{})
		m.holds = holds.New(m.objects, m.policies, func() {})
		go func() { _ = m.objects.Start(t.Context()) }()
		go func() { _ = m.policies.Start(t.Context()) }()
		<-m.policies.Synced()

		// Only reads show this family, as if it had been made after the watches broke.
		runnerSet := arc.SampleRunnerSet("ci")
		pod, family := arc.SampleChild(runnerSet, v1alpha1.RunnerPod, engine.Job{Repository: "acme/api"})
		m.apiServer = cacheReader{cache: objectcache.Of(objectcache.Scope{}, append(family, runnerSet)...)}
		handler := handlerOf(m)
		wantDenial(t, post(t, handler, "/evict", evicting(pod.Name)), "")

		api.SetWatches("pods", fakeapi.Broken)
		api.SetWatches("ephemeralrunners", fakeapi.Broken)
		time.Sleep(time.Minute)
		wantDenial(t, post(t, handler, "/evict", evicting(pod.Name)), "protects this pod")
	})
}

// FuzzEvictionReview checks that the guard refuses nothing but the protected pod and the probe, and that nothing in an Eviction gets
// that pod past it.
func FuzzEvictionReview(f *testing.F) {
	runnerSet := arc.SampleRunnerSet("ci")
	pod, family := arc.SampleChild(runnerSet, v1alpha1.RunnerPod, engine.Job{Repository: "acme/api"})
	probing := `{"metadata":{"annotations":{"` + probe.Annotation + `":"true"}}}`
	f.Add(evicting(pod.Name), `{"metadata":{"name":"coredns"},"deleteOptions":{"dryRun":["All"],"gracePeriodSeconds":0}}`)
	f.Add(evicting(idleRunner), probing)
	f.Add(strings.Replace(evicting("none"), `"object":{}`, `"dryRun":true,"object":`+probing, 1), "null")
	f.Add("[[", "[]")
	m := staticMutator(append(family, runnerSet), compiled(protectingSpec), evaluator.Options{})
	handler, g := handlerOf(m), newGuard(m, prometheus.NewCounterVec(prometheus.CounterOpts{Name: "evictions"}, []string{"result"}))
	f.Fuzz(func(t *testing.T, body, eviction string) {
		// The guard is first called directly, because the handler would hide a panic.
		req, err := readRequest(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body)))
		if err == nil {
			_, _ = g.decide(t.Context(), req)
		}
		if got := post(t, handler, "/evict", body); got != nil {
			mayRefuse := req.namespace == "ci" && req.name == pod.Name || req.dryRun && got.Result != nil && strings.Contains(got.Result.Message, probe.Answer)
			if got.Patch != nil || !got.Allowed && !mayRefuse {
				t.Errorf("the answer is %+v", got)
			}
		}
		// The API server sends only an Eviction that it has decoded.
		var decoded policyv1.Eviction
		if json.Unmarshal([]byte(eviction), &decoded) != nil {
			return
		}
		sent, _ := json.Marshal(decoded)
		got := post(t, handler, "/evict", strings.Replace(evicting(pod.Name), "{}", string(sent), 1))
		if got == nil || got.Allowed || got.Result.Code != http.StatusTooManyRequests {
			t.Errorf("the answer for the protected pod is %+v", got)
		}
	})
}
