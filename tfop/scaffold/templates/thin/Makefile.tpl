# The pinned tfop provides the targets. `make help` lists them.
include .tfop/sdk/tf/thin.mk

.tfop/sdk/tf/thin.mk:
	@sh tf/tfop.sh sdk
