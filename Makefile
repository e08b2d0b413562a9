# tf/targets.mk has the targets that every project has.
HAS_OWN_TEST = $(if $(WITH_CONFIG),,yes)
include tf/targets.mk

# The tests build with these options too, and so find this build in their cache.
SHARED_WITH_TESTS := --disk_cache=.tfop/test-cache/bazel --define=precompiled_header=false
PYTEST := $(IN_VENV) pytest --numprocesses=2 --dist=loadgroup --durations=20 tests

.PHONY: test-full known-good bench op test_zero_out FORCE

help::
	@echo 'Also:'
	@echo 'make test-full      run the long tests too; GROUP=NAME runs one group of them alone'
	@echo 'make bench          measure the ops and the rebuild time'
	@echo 'make known-good     renew the versions of the packages that the tool installs'

ifneq ($(HAS_OWN_TEST),)
test: lint
	@$(IN_VENV) $(TFOP) configure --keep
	$(IN_VENV) bazel test $(SHARED_WITH_TESTS) //...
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
