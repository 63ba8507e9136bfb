FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
ENV UV_PROJECT_ENVIRONMENT=/opt/countersign UV_COMPILE_BYTECODE=1
COPY pyproject.toml uv.lock README.md ./
RUN uv sync --locked --no-default-groups --all-extras --no-install-project
COPY . .
RUN uv sync --locked --no-default-groups --all-extras --no-editable

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home countersign && install -d -o countersign -m 700 /data
COPY --from=build /opt/countersign /opt/countersign
ENV PATH=/opt/countersign/bin:$PATH DATA_DIR=/data SUPPORT_EMBEDDINGS_DIR=/data/models
USER countersign
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["countersign"]
CMD ["serve", "--host", "0.0.0.0"]
