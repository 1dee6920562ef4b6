FROM python:3.11-slim-bookworm AS build
# For Cloud Composer or MWAA: --build-arg EXTRAS=google, mwaa or google,mwaa
ARG EXTRAS=""
WORKDIR /src
# .dockerignore leaves the sandbox out.
COPY . .
RUN python -m venv --without-pip /opt/rerun-bot \
    && pip --python /opt/rerun-bot/bin/python install --no-cache-dir \
        --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/rerun-bot /opt/rerun-bot
RUN useradd --uid 10001 --no-create-home --home-dir /data rerun-bot \
    && install -d -o rerun-bot /data
ENV PATH="/opt/rerun-bot/bin:$PATH"
USER 10001
# The default SQLite file lands here, so mount a volume unless `database` is PostgreSQL.
WORKDIR /data
EXPOSE 3000
HEALTHCHECK --start-period=30s --timeout=10s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:3000'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["rerun-bot"]
CMD ["serve", "--config", "/etc/rerun-bot/rerun-bot.yaml"]
