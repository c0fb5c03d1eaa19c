FROM scratch
COPY app /app
USER 65532
ENTRYPOINT ["/app"]
# A container cannot see its own tag, so each image carries it.
ARG IMAGE
ENV APP_IMAGE=$IMAGE
