# What a thin project's Makefile includes.
TFOP := sh tf/tfop.sh
include .tfop/sdk/tf/targets.mk

test: setup
	@$(IN_VENV) $(TFOP) test $(WITH_CONFIG)
