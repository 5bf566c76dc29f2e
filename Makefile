CONTROL_PLANE := etcd kube-apiserver kube-controller-manager
TEST_TOOLS := $(CONTROL_PLANE) kubectl helm3 helm4 lua prometheus promtool wasm

# The features that turn on tests which need more than Rust.
FEATURES := cluster wasm
ifdef PADDOCK_ARC_DIR
FEATURES += arc
override PADDOCK_ARC_DIR := $(abspath $(PADDOCK_ARC_DIR))
export PADDOCK_ARC_DIR
endif

# End-to-end tests mostly wait, so more of them than cores can run at once.
export RUST_TEST_THREADS ?= 5

# Every build selects the whole workspace. A smaller selection would give the dependencies other
# features, and so compile them again.
WORKSPACE := --workspace --locked
TARGET := $(or $(CARGO_TARGET_DIR),target)
SANDBOX := $(TARGET)/debug/paddock-sandbox
KEEPING := $(filter-out 0 no false,$(KEEP))

.PHONY: help demo test test-node test-install dist crds soak bench lint policies cluster binaries
.NOTPARALLEL:

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: binaries ## Run jobs on a local control plane (KEEP=1 stays up, JOBS=N sizes the burst)
	@scripts/with-tools $(CONTROL_PLANE) $(if $(KEEPING),kubectl) -- \
		$(SANDBOX) demo $(if $(KEEPING),--keep) $(if $(JOBS),--jobs $(JOBS))

test: lint binaries ## Lint, then run every test (ONLY=WORD picks tests by name)
	scripts/with-tools $(TEST_TOOLS) -- \
		cargo test $(WORKSPACE) --features "$(FEATURES)" --no-fail-fast -- $(ONLY)

soak: binaries ## Run 10,000 jobs under faults (JOBS=N SETS=N MINUTES=N SEED=N)
	@scripts/with-tools $(CONTROL_PLANE) -- $(SANDBOX) soak $(if $(JOBS),--jobs $(JOBS)) \
		$(if $(SETS),--scale-sets $(SETS)) $(if $(MINUTES),--minutes $(MINUTES)) $(if $(SEED),--seed $(SEED))

# The controller is built apart, with the features that its users get.
bench: ## Measure speed and memory (RUNS=N ONLY=WORK,WORK ARC=NAME=FOLDER TUNED_ARC="NAME=FOLDER ...")
	cargo build --release --locked --package paddock
	cargo build --profile sandbox --locked --package paddock-sandbox
	@PADDOCK_BIN=$(TARGET)/release/paddock scripts/with-tools $(CONTROL_PLANE) -- \
		$(TARGET)/sandbox/paddock-sandbox bench --output $(TARGET)/bench \
		$(addprefix --runs=,$(RUNS)) $(addprefix --only=,$(ONLY)) $(addprefix --arc=,$(ARC)) \
		$(addprefix --tuned-arc=,$(TUNED_ARC))

test-node: binaries ## Install the charts and the image on a real kubelet (needs root)
	scripts/with-tools $(CONTROL_PLANE) kube-scheduler kubelet kubectl helm4 -- scripts/test-node

test-install: binaries ## Install a release build outside the checkout, and run jobs with it
	scripts/with-tools $(CONTROL_PLANE) -- scripts/test-install $(SANDBOX) demo

lint: ## Check formatting, clippy, shell scripts, workflows and charts
	cargo fmt --all --check
	scripts/with-tools shellcheck -- shellcheck scripts/* .ci/run tests/node/runner.sh
	scripts/with-tools shellcheck actionlint -- actionlint .github/workflows/*.yaml
	scripts/with-tools helm4 -- helm4 lint --strict --quiet charts/paddock
	scripts/with-tools helm4 -- helm4 lint --strict --quiet charts/paddock-scale-set \
		--set githubConfigUrl=https://github.com/example,githubConfigSecret=example
	cargo clippy $(WORKSPACE) --all-targets --all-features -- -D warnings

dist: ## Write the binary's archive and the packaged charts to dist/
	scripts/dist

crds: binaries ## Rewrite the chart's copy of the CRDs
	$(TARGET)/debug/paddock crds >charts/paddock/files/crds.yaml

policies: ## Rebuild the built-in policies' components
	scripts/with-tools wasm -- sh -c \
		'PATH=$${PADDOCK_GUEST_TOOLCHAIN:+$$PADDOCK_GUEST_TOOLCHAIN:}$$PATH scripts/build-policies'

cluster: binaries ## Keep a control plane running for end-to-end tests to share
	@scripts/with-tools $(CONTROL_PLANE) -- $(SANDBOX) cluster

# Asking for examples makes cargo count dev-dependencies in, as it does for tests.
binaries:
	cargo build $(WORKSPACE) --bins --examples
