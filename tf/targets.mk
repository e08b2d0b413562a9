# The targets of every project. No op has a rule here: see BUILD.
TFOP := sh tf/tfop.sh
IN_VENV := PATH="$$PWD/.tfop/venv/bin:$$PWD/.venv/bin:$$PATH"
# The environment may have a CONFIG for another reason, so there only a value of ours counts.
CONFIG_IS_OURS := $(filter command,$(origin CONFIG))$(filter asan tsan simulated_gpu,$(value CONFIG))
WITH_CONFIG := $(if $(and $(value CONFIG),$(CONFIG_IS_OURS)),--config="$$CONFIG")
# The tool refuses a variable that is misspelt, or that these goals would ignore.
export TFOP_MAKE_GOALS := $(MAKECMDGOALS)
export TFOP_MAKE_VARIABLES := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))

.NOTPARALLEL:
.PHONY: help setup demo lint test test-nightly release docker-release pip_pkg clean FORCE

help::
	@echo 'make setup          make .venv, with TensorFlow, Bazel and the tools'
	@echo 'make demo           set up, build the wheel with Bazel, install it and run it'
	@echo 'make test           set up, and run all tests'
	@echo 'make test-nightly   run the tests of the ops on the newest tf-nightly'
	@echo 'make lint           run the linters'
	@echo 'make release        build and test one wheel for all versions in TF_VERSIONS'
	@echo 'make docker-release the same, in a container'
	@echo 'Without Bazel, for the op NAME:'
	@echo 'make NAME_op        build it in place'
	@echo 'make NAME_test      build it and run its test; CONFIG is asan, tsan or simulated_gpu'
	@echo 'make NAME_debug     run its test in gdb'
	@echo 'make NAME_gpu_only  compile its CUDA sources alone'
	@echo 'make NAME_pip_pkg   put a wheel of it in artifacts/; pip_pkg takes all ops'
	@echo 'make clean          remove what these targets built'

setup:
	@$(TFOP) setup

demo: setup
	@$(IN_VENV) $(TFOP) configure --keep
	$(IN_VENV) bazel build :build_pip_pkg
	@$(IN_VENV) $(TFOP) demo

# tfop's repository has a recipe of its own.
ifeq ($(HAS_OWN_TEST),)
test: setup
	@$(IN_VENV) $(TFOP) test $(WITH_CONFIG)
endif

lint: setup
	@$(IN_VENV) $(TFOP) lint

test-nightly: setup
	@$(IN_VENV) $(TFOP) test --tensorflow nightly

release: setup
	@$(IN_VENV) $(TFOP) release

docker-release:
	@$(TFOP) docker-release

pip_pkg:
	@$(TFOP) wheel artifacts

clean:
	@$(TFOP) clean

# The name reaches the shell as a variable, so that it stays text.
%_op %_test %_debug %_gpu_only %_pip_pkg: export OP = $*

%_op: FORCE
	@$(TFOP) build -- "$$OP"

%_test: FORCE
	@$(TFOP) test $(WITH_CONFIG) -- "$$OP"

%_debug: FORCE
	@$(TFOP) debug -- "$$OP"

%_gpu_only: FORCE
	@$(TFOP) build --gpu-only -- "$$OP"

%_pip_pkg: FORCE
	@$(TFOP) wheel --op="$$OP" artifacts
