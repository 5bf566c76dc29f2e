CONTROL_PLANE := etcd kube-apiserver kube-controller-manager
TEST_TOOLS := $(CONTROL_PLANE) kubectl helm3 helm4 lua wasm

# The features that turn on tests which need more than Rust.
FEATURES := cluster wasm
ifdef PADDOCK_ARC_DIR
FEATURES += arc
override PADDOCK_ARC_DIR := $(abspath $(PADDOCK_ARC_DIR))
export PADDOCK_ARC_DIR
endif

# Every build selects the whole workspace. A smaller selection would give the dependencies other
# features, and so compile them again.
WORKSPACE := --workspace --locked
SANDBOX := $(or $(CARGO_TARGET_DIR),target)/debug/paddock-sandbox
KEEPING := $(filter-out 0 no false,$(KEEP))

.PHONY: help demo test lint policies cluster binaries
.NOTPARALLEL:

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: binaries ## Run jobs on a local control plane (KEEP=1 stays up, JOBS=N sizes the burst)
	@scripts/with-tools $(CONTROL_PLANE) $(if $(KEEPING),kubectl) -- \
		$(SANDBOX) demo $(if $(KEEPING),--keep) $(if $(JOBS),--jobs $(JOBS))

test: lint binaries ## Lint, then run every test (ONLY=WORD picks tests by name)
	scripts/with-tools $(TEST_TOOLS) -- \
		cargo test $(WORKSPACE) --features "$(FEATURES)" --no-fail-fast -- $(ONLY)

lint: ## Check formatting, clippy and shell scripts
	cargo fmt --all --check
	scripts/with-tools shellcheck -- shellcheck scripts/* .ci/run
	cargo clippy $(WORKSPACE) --all-targets --all-features -- -D warnings

policies: ## Rebuild the built-in policies' components
	scripts/with-tools wasm -- sh -c \
		'PATH=$${PADDOCK_GUEST_TOOLCHAIN:+$$PADDOCK_GUEST_TOOLCHAIN:}$$PATH scripts/build-policies'

cluster: binaries ## Keep a control plane running for end-to-end tests to share
	@scripts/with-tools $(CONTROL_PLANE) -- $(SANDBOX) cluster

# Asking for examples makes cargo count dev-dependencies in, as it does for tests.
binaries:
	cargo build $(WORKSPACE) --bins --examples
