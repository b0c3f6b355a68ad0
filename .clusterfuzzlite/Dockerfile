FROM gcr.io/oss-fuzz-base/base-builder-rust
# The image pins a Rust older than Cargo.toml's rust-version, and its sanitizers need a nightly.
ENV RUSTUP_TOOLCHAIN=nightly-2026-08-05
RUN rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rust-src
RUN apt-get update && apt-get install -y cmake libclang-dev pkg-config zip
COPY . $SRC/phidiff
WORKDIR $SRC/phidiff
COPY .clusterfuzzlite/build.sh $SRC/
