FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/webbase \
    && /opt/webbase/bin/pip install --no-cache-dir -c requirements.lock \
        '.[tantivy,meaning,ocr,opensearch,notify,s3,cluster]'

FROM build AS build-render
RUN /opt/webbase/bin/pip install --no-cache-dir -c requirements.lock '.[render]'

FROM python:3.11-slim AS plain
# The languages for -ocr, as Debian names them: docker build --build-arg OCR_LANGUAGES="eng deu" .
ARG OCR_LANGUAGES=eng
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        tesseract-ocr $(printf 'tesseract-ocr-%s ' $OCR_LANGUAGES) \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/webbase /opt/webbase
# A new volume takes its owner from this folder.
RUN useradd --create-home --uid 1000 webbase && install -d -o webbase -g webbase /data
USER webbase
WORKDIR /home/webbase
ENV PATH=/opt/webbase/bin:$PATH WEBBASE_DIR=/data
VOLUME /data
CMD ["crawler", "-help"]

# With a browser for -render: docker build --target render .
FROM plain AS render
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium-headless-shell \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build-render /opt/webbase /opt/webbase
USER webbase

# The last stage is what a build without --target gives.
FROM plain
