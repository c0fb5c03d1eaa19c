# The cargo profile of the image: release or dev.
PROFILE ?= release
IMAGE ?= localhost/tidegate:$(shell sed -n 's/^appVersion: //p' charts/tidegate/Chart.yaml)

# With the same packages in every command, features unify and each dependency is built once.
WORKSPACE := --locked --workspace
SIMULATION := --locked --profile simulation --package tidegate-controller --lib
SIMULATE = SIMULATE_ALL=1 cargo test $(SIMULATION) $(if $(SEED),seeded_)stories -- --test-threads 1 --show-output

.NOTPARALLEL:
.PHONY: help demo test simulate chaos upgrade bench cluster-up cluster-down image kind-up kind-down e2e crds picture lint rust binaries control-plane

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s%s\n", $$1, $$2 }' Makefile

demo: control-plane binaries ## Play five rollouts and a drain on a local control plane (no Docker, no root)
	@target/debug/tidegate-demo

test: control-plane binaries ## Run the unit tests, the planner check and the scenarios (no Docker, no root)
	@hack/tools lua prometheus
	cargo test $(WORKSPACE) -- --skip simulation::stories
	cargo test $(SIMULATION) --no-run
	@# The scenarios mostly wait, and the stories take the processor time that they leave.
	printf '%s\n' 'nice -n 19 env $(SIMULATE)' 'env -u TIDEGATE_E2E_KUBECONFIG cargo test $(WORKSPACE) --test scenarios' | xargs -P 2 -I {} sh -c {}
	target/debug/tidegate-chaos --seed 1 --rounds 3

simulate: rust ## Play 10,000 faulted rollouts and every short story in the in-memory cluster (SEED=n plays one)
	$(SIMULATE)

chaos: control-plane binaries ## Run 280 rollouts while the operator and its API server fail (SEED=n ROUNDS=40)
	target/debug/tidegate-chaos $(if $(SEED),--seed $(SEED)) $(if $(ROUNDS),--rounds $(ROUNDS))

upgrade: control-plane binaries ## Build the first release, and upgrade from it in the middle of rollouts (needs git history)
	@hack/first-release
	cargo test $(WORKSPACE) --test upgrade -- --test-threads 1

bench: control-plane ## Measure the release build (ARGS=--help lists the options)
	cargo build $(WORKSPACE) --release --bin tidegate-bench
	@# Static, as it is in the image.
	cargo rustc --locked --release --package tidegate --bin tidegate -- -C target-feature=+crt-static
	cargo bench --locked --package tidegate-planner --bench plan
	target/release/tidegate-bench $(ARGS)

cluster-up: control-plane binaries ## Leave that control plane and the operator running, with .cluster/kubeconfig
	@target/debug/tidegate-testbed up

cluster-down: ## Stop them
	@test -x target/debug/tidegate-testbed || $(MAKE) binaries
	@target/debug/tidegate-testbed down

image: ## Build the operator's image (IMAGE=name:tag, PROFILE=release|dev)
	@hack/image $(IMAGE) $(PROFILE)

kind-up: rust image ## Install the chart on a three-node kind cluster, with .cluster/kind.kubeconfig
	@hack/kind up $(IMAGE)

kind-down: ## Delete that cluster
	@hack/kind down

e2e: image binaries ## Run the scenarios on real pods in kind, then delete the cluster
	@hack/kind e2e $(IMAGE)

crds: rust ## Write the chart's CRDs from the Rust types
	cargo run --locked --example crds -- charts/tidegate/templates/crds

picture: rust ## Draw docs/plan.svg from what the plugin prints
	@hack/picture

lint: rust ## Run rustfmt, clippy, cargo check, cargo deny, shellcheck, actionlint, helm lint and the tests of scripts and alert rules
	@hack/tools actionlint cargo-deny helm lua promtool shellcheck
	cargo fmt --all --check
	cargo clippy $(WORKSPACE) --all-targets -- --deny warnings
	cargo check $(WORKSPACE) --all-targets
	.tools/bin/cargo-deny --locked --workspace check licenses bans sources
	grep -rlIE '^#!.*[/ ](ba)?sh$$' .ci e2e examples hack | xargs .tools/bin/shellcheck --external-sources hack/lib.sh
	.tools/bin/actionlint -shellcheck .tools/bin/shellcheck .github/workflows/*
	hack/check-scripts
	.tools/bin/helm lint --strict charts/tidegate
	.tools/bin/promtool test rules hack/alerts.test.yaml
	.tools/bin/lua hack/health.test.lua

rust:
	@command -v cargo >/dev/null || { echo "error: cargo is missing: install Rust from https://rustup.rs" >&2; exit 1; }
	@command -v cc >/dev/null || { echo "error: cc is missing: install a C compiler, such as gcc" >&2; exit 1; }

binaries: rust
	cargo build $(WORKSPACE) --bins

control-plane: rust
	@hack/tools control-plane
