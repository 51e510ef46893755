VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 10m
ARGS     ?=

.DEFAULT_GOAL := help
.PHONY: help build demo test e2e lint generate baseline verify vuln fuzz bench bench-fleet bench-burst bench-evictions bench-tenants bench-policies bench-runs bench-usage soak dist image clean

help: ## List the targets
	@awk -F ':.*## ' '/^##@ / { printf "\n%s\n", substr($$0, 5) } \
		/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

##@ Try it

build: ## Build bin/arcmeta
	go build -ldflags '-X main.version=$(VERSION)' -o bin/arcmeta ./cmd/arcmeta

demo: ## Watch arcmeta work on a throwaway API server
	@go run ./test/demo

##@ Check it

test: ## Run every test, with the race detector; ARGS go to go test
	@for tool in kube-apiserver helm promtool actionlint; do hack/tool.sh $$tool >/dev/null || exit; done
	go test -race -count=1 -parallel=4 -timeout=30m $(ARGS) ./...

e2e: ## Test the image and the chart on the cluster that E2E_KUBECONFIG names
	@go run ./test/e2e

lint: ## Run go vet, golangci-lint and actionlint
	go vet ./...
	tool=$$(hack/tool.sh golangci-lint) && "$$tool" run ./...
	tool=$$(hack/tool.sh actionlint) && "$$tool" .github/workflows/*.y*ml docs/pull-request-gate.yaml
	@# actionlint reads action.yml only through a workflow that uses it as a local action.
	tool=$$(hack/tool.sh actionlint) && sed '$$s|uses: .*|uses: ./|' docs/pull-request-gate.yaml | "$$tool" -stdin-filename docs/pull-request-gate.yaml -

generate: ## Regenerate deep-copy code, CRDs and schemas
	go tool -modfile=hack/tools/go.mod controller-gen object crd paths=./policies/v1alpha1 output:crd:dir=crds
	go tool -modfile=hack/tools/go.mod controller-gen crd paths=./evaluator/policytest/internal/testfile output:crd:stdout | \
		go run ./hack/schemas schemas crds -
	rm -rf charts/arcmeta/files/crds
	mkdir -p charts/arcmeta/files/crds
	cp crds/*.yaml charts/arcmeta/files/crds/

baseline: ## Record additions to the flags, CRDs, metrics and values
	go test ./cmd/arcmeta -run 'TestCompatibility' -update

verify: ## Fail if generated files are stale or go.mod is untidy
	hack/verify.sh

vuln: ## Look for known vulnerabilities; VULNDB names another database
	@hack/vuln.sh

fuzz: ## Run each fuzz target for FUZZTIME (10m)
	@hack/fuzz.sh $(FUZZTIME)

##@ Measure it

bench: ## Benchmark the engine and the CLI, with no cluster
	go run ./test/bench inprocess $(ARGS)

bench-fleet: ## Benchmark the controller and webhook on a large fleet
	status=0; for part in fleet burst evictions tenants policies runs usage; do go run ./test/bench $$part $(ARGS) || status=1; done; exit $$status

bench-burst: ## Run only the part of bench-fleet that creates pods through the webhook
	go run ./test/bench burst $(ARGS)

bench-evictions: ## Run only the part of bench-fleet that evicts pods
	go run ./test/bench evictions

bench-tenants: ## Run only the part of bench-fleet that has 500 tenants
	go run ./test/bench tenants $(ARGS)

bench-policies: ## Run only the part of bench-fleet in which one tenant stores the largest policies
	go run ./test/bench policies $(ARGS)

bench-runs: ## Run only the part of bench-fleet that reads workflow runs
	go run ./test/bench runs

bench-usage: ## Run only the part of bench-fleet that accounts for jobs
	go run ./test/bench usage $(ARGS)

soak: ## Run the controller under steady turnover, and look for leaks
	go run ./test/bench soak $(ARGS)

##@ Package it

dist: ## Build the release archives into dist/
	go run ./hack/release dist $(ARGS)

image: ## Build the container image
	go run ./hack/release image $(ARGS)

# These three read VERSION and REPOSITORY from the environment, so that neither make nor the shell interprets a tag's name.
.PHONY: check-version publish github-release

check-version: ## Fail unless VERSION, such as v1.2.3, is the chart's version
	go run ./hack/release check-version

publish: ## Build the release VERSION, push its image and chart to REPOSITORY, and sign everything
	go run ./hack/release publish $(ARGS)

github-release: ## Make the GitHub release VERSION from what publish left in dist/
	case "$$VERSION" in *-*) prerelease=true ;; *) prerelease=false ;; esac; \
		gh release create --verify-tag --prerelease=$$prerelease --notes-file dist/notes.md -- "$$VERSION" dist/arcmeta* dist/checksums.txt*

clean: ## Remove what was built and downloaded
	rm -rf bin dist .cache
