FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1
COPY . /src
RUN python -m venv /opt/creepage \
    && bash -c 'root=/src && source /src/scripts/environment.sh && install_torch /opt/creepage/bin/python' \
    && /opt/creepage/bin/pip install --constraint /src/constraints.txt '/src[all]'

FROM python:3.11-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-core \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 creepage \
    && install --directory --owner creepage /data
COPY --from=build /opt/creepage /opt/creepage
ENV PATH=/opt/creepage/bin:$PATH CREEPAGE_DATA_DIR=/data
USER creepage
EXPOSE 8000
ENTRYPOINT ["creepage"]
CMD ["serve", "--host", "0.0.0.0"]
