# From the root of the checkout:
#   docker build -f docs/examples/kubernetes/Dockerfile -t registry.example.com/a2a-db:0.2.1 .
FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY a2a_db a2a_db
COPY alembic alembic
COPY conversions conversions
RUN python -m venv /opt/a2a-db && /opt/a2a-db/bin/pip install --no-cache-dir .

FROM python:3.13-slim
COPY --from=build /opt/a2a-db /opt/a2a-db
ENV PATH=/opt/a2a-db/bin:$PATH PYTHONUNBUFFERED=1
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 10001:10001
ENTRYPOINT ["a2a-db"]
