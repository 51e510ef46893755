package test

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

// proxy sits between the controller and the API server, on loopback. A test uses it to delay requests, to pause
// watches, or to make requests fail as they do in a real cluster.
type proxy struct {
	// account has the kubeconfig that connects through the proxy.
	account  *rig.Account
	upstream *httputil.ReverseProxy
	// testEnded frees the held requests of a test that has failed.
	testEnded <-chan struct{}
	// faulty turns on the random failures of patches and watches.
	faulty atomic.Bool

	mutex  sync.Mutex
	random *rand.Rand
	// injected counts how often each fault has been used.
	injected map[string]int
	// broken is the resource that may not be listed or watched, and endWatch ends each watch of a resource so far.
	broken   string
	endWatch map[string][]context.CancelFunc
	// silent is the resource whose watches pass nothing on until silenceEnded is closed.
	silent       string
	silenceEnded chan struct{}
	// refusedMethod and refusedPath are set by refuse.
	refusedMethod, refusedPath string
	// The remaining fields are set by hold.
	holdMethod string
	holdPath   string
	reached    chan struct{}
	released   chan struct{}
}

// startProxy starts a proxy that forwards requests with the user's credentials.
func startProxy(t *testing.T, user *rig.Account) *proxy {
	t.Helper()
	transport, err := rest.TransportFor(user.Config)
	if err != nil {
		t.Fatal(err)
	}
	target, err := url.Parse(user.Config.Host)
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{testEnded: t.Context().Done(), random: rand.New(rand.NewPCG(1, 2)), injected: map[string]int{}, endWatch: map[string][]context.CancelFunc{}}
	p.upstream = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ModifyResponse: func(r *http.Response) error {
			if isWatch(r.Request) {
				r.Body = pausableBody{ReadCloser: r.Body, pause: func() { p.awaitEndOfSilence(r.Request) }}
			}
			return nil
		},
	}
	server := httptest.NewServer(p)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.account = &rig.Account{Name: user.Name, Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	if err := os.WriteFile(p.account.Kubeconfig, fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Config","current-context":"p",
		"clusters":[{"name":"p","cluster":{"server":%q}}],"contexts":[{"name":"p","context":{"cluster":"p"}}]}`, server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	return p
}

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

// pausableBody is the body of a watch's response. Read calls pause before it returns what it has read.
type pausableBody struct {
	io.ReadCloser
	pause func()
}

func (b pausableBody) Read(into []byte) (int, error) {
	defer b.pause()
	return b.ReadCloser.Read(into)
}

// allResources can be given to silenceWatches.
const allResources = "*"

// silenceWatches keeps the watches of one resource open, but passes nothing on until end is called or the test ends. So the
// controller's cache becomes stale, and nothing tells it so.
func (p *proxy) silenceWatches(t *testing.T, resource string) (end func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.silent, p.silenceEnded = resource, make(chan struct{})
	end = sync.OnceFunc(func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.silent = ""
		close(p.silenceEnded)
	})
	t.Cleanup(end)
	return end
}

// isSilenced needs the mutex.
func (p *proxy) isSilenced(r *http.Request) bool {
	return p.silent == allResources || p.silent == path.Base(r.URL.Path)
}

func (p *proxy) awaitEndOfSilence(watch *http.Request) {
	p.mutex.Lock()
	isSilenced, ended := p.isSilenced(watch), p.silenceEnded
	p.mutex.Unlock()
	if isSilenced {
		<-ended
	}
}

// breakWatches ends the watches of one resource, such as "pods", and makes its lists and watches fail until mend is
// called. Single objects can still be read and written.
func (p *proxy) breakWatches(resource string) (mend func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.broken = resource
	for _, end := range p.endWatch[resource] {
		end()
	}
	return func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.broken = ""
	}
}

// breakable returns the request with a context that breakWatches can end, if it is a watch.
func (p *proxy) breakable(r *http.Request) *http.Request {
	if !isWatch(r) {
		return r
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	ctx, cancel := context.WithCancel(r.Context())
	resource := path.Base(r.URL.Path)
	p.endWatch[resource] = append(p.endWatch[resource], cancel)
	return r.WithContext(ctx)
}

// hold pauses the requests with this method whose path contains part. The channel reached receives a value when such a
// request arrives, and release lets all of them continue.
func (p *proxy) hold(method, part string) (reached <-chan struct{}, release func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.holdMethod = method
	p.holdPath = part
	p.reached = make(chan struct{}, 1000)
	p.released = make(chan struct{})
	return p.reached, func() { close(p.released) }
}

// refuse answers the requests with this method whose path contains part with a conflict, as if somebody else had come first.
func (p *proxy) refuse(method, part string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.refusedMethod, p.refusedPath = method, part
}

// These are the ways in which the proxy makes a request fail. ServeHTTP has a case for each.
var (
	patchFaults = []string{"conflict", "throttle", "error", "lost answer"}
	watchFaults = []string{"dropped watch", "expired watch"}
)

// chooseFault returns the fault for one request, or "" to forward it. While the proxy is faulty, about one in three
// watches and patches fails.
func (p *proxy) chooseFault(r *http.Request) (fault string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	faults := patchFaults
	switch {
	case r.Method == p.holdMethod && strings.Contains(r.URL.Path, p.holdPath):
		return "hold"
	case r.Method == p.refusedMethod && strings.Contains(r.URL.Path, p.refusedPath):
		return "conflict"
	case r.Method == http.MethodGet && path.Base(r.URL.Path) == p.broken:
		return "error"
	case !p.faulty.Load(), isWatch(r) && p.isSilenced(r):
		return ""
	case isWatch(r) && p.random.IntN(3) == 0:
		faults = watchFaults
	case r.Method != http.MethodPatch || p.random.IntN(3) > 0:
		return ""
	}
	// Choose the fault that has been used least, so that even a short test meets all of them.
	for _, candidate := range faults {
		if fault == "" || p.injected[candidate] < p.injected[fault] {
			fault = candidate
		}
	}
	p.injected[fault]++
	return fault
}

// faults returns the faults that have been used.
func (p *proxy) faults() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Collect(maps.Keys(p.injected))
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status := func(code int, reason string) string {
		w.Header().Set("Content-Type", "application/json")
		return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":%q,"code":%d}`, reason, code)
	}
	refuse := func(code int, reason string) {
		body := status(code, reason)
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
	r = p.breakable(r)
	switch p.chooseFault(r) {
	case "conflict":
		refuse(http.StatusConflict, "Conflict")
	case "throttle":
		w.Header().Set("Retry-After", "1")
		refuse(http.StatusTooManyRequests, "TooManyRequests")
	case "error":
		refuse(http.StatusInternalServerError, "InternalError")
	case "lost answer":
		// The patch is applied, but the controller is told that it timed out.
		p.upstream.ServeHTTP(httptest.NewRecorder(), r)
		refuse(http.StatusGatewayTimeout, "Timeout")
	case "expired watch":
		fmt.Fprintf(w, `{"type":"ERROR","object":%s}`+"\n", status(http.StatusGone, "Expired"))
	case "dropped watch":
		ctx, cancel := context.WithTimeout(r.Context(), 1500*time.Millisecond)
		defer cancel()
		p.upstream.ServeHTTP(w, r.WithContext(ctx))
	case "hold":
		select {
		case p.reached <- struct{}{}:
		default: // Nobody counts that many.
		}
		select {
		case <-p.released:
		case <-p.testEnded:
		}
		fallthrough
	default:
		p.upstream.ServeHTTP(w, r)
	}
}
