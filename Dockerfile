# BASE must be Debian 12 or later, or a relative of it.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/needs scripts/
RUN scripts/needs build
COPY . .
RUN meson setup /build --prefix=/usr/local -Dstrip=true && meson install -C /build --destdir /stage

FROM ${BASE}
# curl is for the health check and the sweep job.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libcsv3 libcurl4 \
        libjansson4 libmicrohttpd12 '^libmimalloc[0-9.]+$' libpq5 libssl3 '^libutf8proc[0-9]+$' \
        libbrotli1 libjose0 libzstd1 tzdata zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/semel --create-home semel
COPY --from=build /stage/usr/local/bin/semel /usr/local/bin/
COPY --from=build /stage/usr/local/share/semel /usr/local/share/semel
USER 10001
ENV SEMEL_LISTEN=0.0.0.0:8787
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=8s \
    CMD curl -fsSk "http${SEMEL_TLS_CERT:+s}://127.0.0.1:${SEMEL_LISTEN##*:}/readyz"
ENTRYPOINT ["semel"]
CMD ["serve"]
