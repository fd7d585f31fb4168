name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Take the version from the tag
        run: |
          version="${GITHUB_REF_NAME#v}"
          if [ "$version" != "$(jq -r .version package.json)" ]; then
            echo "::error::tag $GITHUB_REF_NAME is not the version in package.json"
            exit 1
          fi
          {
            echo "VERSION=$version"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "CHARTS=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          } >> "$GITHUB_ENV"
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
      - name: Sign in
        env:
          TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
      - name: Publish the image
        run: >-
          docker buildx build --push --platform linux/amd64,linux/arm64 --file infra/Dockerfile
          --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          --tag "$IMAGE:$VERSION" .
      - name: Publish the chart, with that image as its default
        run: |
          sed -i "s|^  repository: .*|  repository: $IMAGE|" infra/chart/values.yaml
          helm package infra/chart --version "$VERSION" --app-version "$VERSION"
          helm push "outboard-$VERSION.tgz" "$CHARTS"
