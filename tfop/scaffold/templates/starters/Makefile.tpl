# The pinned tfop provides the targets. `make help` lists them.
include .tfop/sdk/tf/targets.mk

.tfop/sdk/tf/targets.mk:
	@sh tf/tfop.sh sdk
