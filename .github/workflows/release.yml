name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

env:
  VERSION: ${{ github.ref_name }}

# Each job has only the rights that it needs. None uses a cache, because other runs can write to one.
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
          cache: false
      - run: make check-version
      - run: bash .ci/run

  publish:
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
      # cosign signs with this workflow's identity, so there is no key to keep.
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
          cache: false
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: printenv TOKEN | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
      - run: make publish
        env:
          REPOSITORY: ghcr.io/${{ github.repository }}
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error
          overwrite: true

  release:
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist/
      - run: make github-release
        env:
          GH_TOKEN: ${{ github.token }}
