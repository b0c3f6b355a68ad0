FROM gcr.io/oss-fuzz-base/base-builder-rust
RUN apt-get update && apt-get install -y cmake libclang-dev pkg-config zip
COPY . $SRC/phidiff
WORKDIR $SRC/phidiff
COPY .clusterfuzzlite/build.sh $SRC/
