# From the root of a checkout: docker build -f deploy/Dockerfile -t firesteel .
FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && npm pack
# The package's files, with the dependencies that the lock file names.
RUN mkdir package && tar -xzf firesteel-*.tgz && cp package-lock.json package/ \
  && cd package && npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
# Docker gives no capability to a user other than root, unless the program's file asks for it.
RUN apt-get update && apt-get install -y --no-install-recommends ipxe libcap2-bin \
  && rm -rf /var/lib/apt/lists/* \
  && setcap cap_net_bind_service=+ep /usr/local/bin/node
COPY --from=build /src/package /opt/firesteel
RUN ln -s /opt/firesteel/dist/cli/main.js /usr/local/bin/firesteel && install -d -o node -g node /data
USER node
WORKDIR /data
VOLUME /data
ENTRYPOINT ["firesteel"]
CMD ["serve"]
