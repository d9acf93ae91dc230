# One image for every role. Build it from the repository's root: docker build -f ops/Dockerfile .
ARG PYTHON=python:3.11.14-slim-bookworm

FROM $PYTHON AS build
# "[torch]" for a GPU worker. Torch's wheels bring CUDA with them; the host supplies the driver.
ARG EXTRAS=""
RUN python -m venv /opt/tingchao
COPY . /source
RUN --mount=type=cache,target=/root/.cache/pip /opt/tingchao/bin/pip install "/source$EXTRAS"

FROM $PYTHON
RUN useradd --uid 10001 --create-home tingchao && install -d -o tingchao /home/tingchao/.cache
COPY --from=build /opt/tingchao /opt/tingchao
ENV PATH=/opt/tingchao/bin:$PATH PYTHONUNBUFFERED=1
# Settings are read from tingchao.toml in the working folder, where there is one.
WORKDIR /etc/tingchao
USER 10001
ENTRYPOINT ["tingchao"]
CMD ["--help"]
