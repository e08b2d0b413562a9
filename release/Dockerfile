# Runs `make release`, and exports its files. `make docker-release` drives it, and lays out the
# context: the project, and any file that its pin of the tool names.
# Any base will do that has glibc 2.28, make, and Python 3.10 to 3.13 with venv.
ARG BASE_IMAGE=quay.io/pypa/manylinux_2_28
FROM ${BASE_IMAGE} AS build

ARG TF_VERSIONS=""
ARG PLATFORMS=""
ARG TF_NEED_CUDA=0
ARG TF_CUDA_COMPUTE_CAPABILITIES=""
# PyPA's images keep Python there.
ENV PATH="/opt/python/cp312-cp312/bin:${PATH}"

WORKDIR /checkout
COPY system/ /
COPY project/ .
# The downloads would make a layer of many gigabytes.
RUN XDG_CACHE_HOME=/checkout/.tfop/cache make --file="$(ls ops.mk 2>/dev/null || echo Makefile)" release \
    && rm -rf .tfop .venv

FROM scratch
COPY --from=build /checkout/artifacts/ /
