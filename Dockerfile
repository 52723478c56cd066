FROM rust:1.95-slim-trixie AS build
WORKDIR /source
# With an explicit target, the static flag stays off build scripts and procedural macros.
ENV RUSTFLAGS="-C target-feature=+crt-static" LIBZ_SYS_STATIC=1

# Dependencies come first, so that their layer outlives an edit to the source.
COPY Cargo.toml Cargo.lock ./
RUN mkdir src && echo 'fn main() {}' > src/main.rs \
 && cargo build --release --locked --target "$(rustc --print host-tuple)"
COPY . .
RUN touch src/main.rs \
 && cargo build --release --locked --target "$(rustc --print host-tuple)" \
 && cp target/*/release/wouldfail /wouldfail

FROM debian:trixie-slim
# The runner starts the image as root, on a checkout that another user owns.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git make nodejs python3 python3-venv \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && python3 -m venv /opt/python \
 && git config --system safe.directory '*'
# npm's own package is self-contained. Debian's brings some 350 others, with webpack and Node's C headers.
ARG NPM=npm@11.19.1
RUN COREPACK_HOME=/tmp/corepack corepack "$NPM" install --global --prefix /usr/local --cache /tmp/npm "$NPM" \
 && rm -rf /tmp/*
# Debian's own Python refuses `pip install`, so a virtual environment comes first on PATH.
ENV PATH=/opt/python/bin:$PATH LANG=C.UTF-8 WOULDFAIL_CONTAINER=1 \
    PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY --from=build /wouldfail /usr/local/bin/wouldfail
# No shell in between: it would drop INPUT_* names that hold a hyphen, and the runner's signals.
ENTRYPOINT ["/usr/local/bin/wouldfail", "action"]
