# From the repository's root: docker build -f infra/Dockerfile -t outboard .

ARG BASE=node:24-bookworm-slim

# The bundle is plain JavaScript, so one build serves every platform.
FROM --platform=$BUILDPLATFORM $BASE AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

FROM $BASE
WORKDIR /app
COPY --from=build /src/package.json /src/LICENSE ./
COPY --from=build /src/dist ./dist
# By number, so that the kubelet can check runAsNonRoot.
USER 1000:1000
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["--help"]
