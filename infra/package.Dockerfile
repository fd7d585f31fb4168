# The same image as the Dockerfile beside it, from the installed package, which is built already.

ARG BASE=node:24-bookworm-slim

FROM $BASE
WORKDIR /app
COPY package.json LICENSE ./
COPY dist ./dist
USER 1000:1000
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["--help"]
