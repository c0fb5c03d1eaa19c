FROM rust:1.95-bookworm AS build
ARG PROFILE=release
WORKDIR /src
COPY . .
RUN cargo rustc --locked --profile "$PROFILE" --package tidegate --bin tidegate \
        -- -C target-feature=+crt-static \
    && mv target/*/tidegate /tidegate

FROM scratch
COPY --from=build /tidegate /tidegate
USER 65532:65532
ENTRYPOINT ["/tidegate"]
