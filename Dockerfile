# Targets: cpu (the default), gpu and export.
ARG PYTHON_IMAGE=python:3.12-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/qeserve UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0
ENV PATH=/opt/uv/bin:$PATH
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM build AS build-cpu
# Serving never loads these: the C library beside onnxruntime's Python one, tools, tests, hub clients.
RUN cd /opt/qeserve/lib/*/site-packages \
 && rm -r onnxruntime/capi/libonnxruntime.so* onnxruntime/transformers onnxruntime/tools \
    onnxruntime/quantization $(find numpy -type d -name tests -prune) \
 && VIRTUAL_ENV=/opt/qeserve uv pip uninstall huggingface-hub hf-xet fsspec

FROM build AS build-gpu
# The two packages overwrite each other's files. The extras bring CUDA's libraries as wheels.
RUN export VIRTUAL_ENV=/opt/qeserve \
 && version=$(uv pip show onnxruntime | sed -n 's/^Version: //p') \
 && uv pip uninstall onnxruntime \
 && uv pip install "onnxruntime-gpu[cuda,cudnn]==$version"

FROM build AS build-export
RUN uv sync --frozen --no-dev --no-editable --extra train

FROM ${PYTHON_IMAGE} AS runtime
ENV PATH=/opt/qeserve/bin:$PATH QESERVE_HOST=0.0.0.0
USER 10001:10001
ENTRYPOINT ["qeserve"]

FROM runtime AS export
COPY --from=build-export /opt/qeserve /opt/qeserve
ENV HOME=/tmp
WORKDIR /bundles
CMD ["export", "--help"]

FROM runtime AS server
EXPOSE 8000
# Unless it is named, Docker takes any signal from `docker kill`, even SIGHUP, for a stop.
STOPSIGNAL SIGTERM
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('QESERVE_PORT', 8000))); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["serve"]

FROM server AS gpu
COPY --from=build-gpu /opt/qeserve /opt/qeserve
ENV QESERVE_PROVIDER=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM server AS cpu
COPY --from=build-cpu /opt/qeserve /opt/qeserve
