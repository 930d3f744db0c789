FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/webbase \
    && /opt/webbase/bin/pip install --no-cache-dir -c requirements.lock \
        '.[tantivy,opensearch,s3,cluster]'

FROM python:3.11-slim
COPY --from=build /opt/webbase /opt/webbase
# A new volume takes its owner from this folder.
RUN useradd --create-home --uid 1000 webbase && install -d -o webbase -g webbase /data
USER webbase
WORKDIR /home/webbase
ENV PATH=/opt/webbase/bin:$PATH WEBBASE_DIR=/data
VOLUME /data
CMD ["crawler", "-help"]
