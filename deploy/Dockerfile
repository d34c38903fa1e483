# UNTESTED: this image has not been built. From the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/exportgate && /opt/exportgate/bin/pip install --no-cache-dir --constraint constraints.txt \
    '.[apprise,celery,mysql,postgresql,s3,sftp,timestamps]'

FROM python:3.11-slim
COPY --from=build /opt/exportgate /opt/exportgate
RUN useradd --uid 10001 exportgate && install -d -o exportgate -m 700 /data
USER 10001
ENV PATH=/opt/exportgate/bin:$PATH EXPORTGATE_DATA_DIR=/data
WORKDIR /app
EXPOSE 8000
ENTRYPOINT ["exportgate"]
CMD ["serve", "app.py", "--host", "0.0.0.0"]
