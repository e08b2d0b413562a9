# tf/targets.mk has the targets that every project has.
HAS_OWN_TEST = $(if $(WITH_CONFIG),,yes)
include tf/targets.mk

# The tests build with these options too, and so find this build in their cache.
SHARED_WITH_TESTS := --disk_cache=.tfop/test-cache/bazel --define=precompiled_header=false
# The sitecustomize.py in this folder makes TensorFlow start sooner.
FOR_TESTS := $(IN_VENV) PYTHONDONTWRITEBYTECODE= PYTHONPATH="$$PWD/tests/support/startup"
PYTEST := $(FOR_TESTS) pytest --numprocesses=2 --dist=loadgroup --durations=20 tests

.PHONY: test-full known-good bench op test_zero_out FORCE

help::
	@echo 'Also:'
	@echo 'make test-full      run the long tests too; GROUP=NAME runs one group of them alone'
	@echo 'make bench          measure the ops and the rebuild time'
	@echo 'make known-good     renew the versions of the packages that the tool installs'

ifneq ($(HAS_OWN_TEST),)
# The linters use one core, and so does Bazel as it starts.
test: setup
	@$(IN_VENV) $(TFOP) lint & linters=$$!; \
	$(FOR_TESTS) $(TFOP) configure --keep && $(FOR_TESTS) bazel test $(SHARED_WITH_TESTS) //...; \
	status=$$?; wait $$linters || { echo 'A linter failed, as shown above.'; exit 1; }; exit $$status
	$(PYTEST) $(PYTEST_FLAGS)
endif

ifdef GROUP
test-full: setup
	$(PYTEST) --group="$$GROUP"
else
test-full: PYTEST_FLAGS := --full
test-full: test
endif

known-good: setup
	$(IN_VENV) python -m tfop.environments.renew_known_good

bench: setup
	$(IN_VENV) python -m benchmarks

op: zero_out_op

test_zero_out: zero_out_test
