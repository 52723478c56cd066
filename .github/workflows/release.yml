# Releases the version in Cargo.toml. Its tag is on a commit of its own, which ties the Actions to what was built here,
# so that the branch keeps building from source.
name: Release

on: workflow_dispatch

permissions:
  contents: read

concurrency: release

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      version: ${{ steps.plan.outputs.version }}
      image: ${{ steps.plan.outputs.image }}
    steps:
      - uses: actions/checkout@v7
      - id: plan
        run: |
          .github/release notes
          version=$(.github/release version)
          tag=$(git ls-remote origin "refs/tags/v$version")
          [ -z "$tag" ] || { echo "::error::v$version exists. Raise the version in Cargo.toml."; exit 1; }
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_OUTPUT"

  test:
    needs: plan
    uses: ./.github/workflows/ci.yml

  build:
    needs: [plan, test]
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.plan.outputs.image }}
      VERSION: ${{ needs.plan.outputs.version }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build the image
        run: |
          docker build --tag wouldfail --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm --entrypoint wouldfail wouldfail demo
      - name: Pack the image's static binary
        run: |
          docker cp "$(docker create wouldfail):/usr/local/bin/wouldfail" "$RUNNER_TEMP/wouldfail"
          "$RUNNER_TEMP/wouldfail" demo
          .github/release pack "$RUNNER_TEMP/wouldfail" "$RUNNER_TEMP/archives"
      - uses: actions/upload-artifact@v6
        with:
          name: archive-${{ matrix.runner }}
          path: ${{ runner.temp }}/archives
          overwrite: true
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker tag wouldfail "$IMAGE:$VERSION-$(uname -m)"
          docker push "$IMAGE:$VERSION-$(uname -m)"

  publish:
    needs: [plan, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      packages: write
    env:
      IMAGE: ${{ needs.plan.outputs.image }}
      VERSION: ${{ needs.plan.outputs.version }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v7
        with:
          pattern: archive-*
          merge-multiple: true
          path: ${{ runner.temp }}/archives
      - name: Join the images, and pin the Actions
        run: |
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION-"{aarch64,x86_64}
          digest=$(docker buildx imagetools inspect "$IMAGE:$VERSION" --format '{{json .Manifest}}' | jq -r .digest)
          downloads=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/v$VERSION
          .github/release pin "$IMAGE@$digest" "$downloads" "$RUNNER_TEMP/archives"
      - name: Tag
        run: |
          git add action.yml host/released
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Release $VERSION"
          git push origin "HEAD:refs/tags/v$VERSION"
      - name: Publish the archives
        run: .github/release notes | gh release create "v$VERSION" --verify-tag --notes-file - "$RUNNER_TEMP"/archives/*

  # As a user gets them, with no login. A new package is private, so this fails until its owner has made it public.
  try:
    needs: [plan, publish]
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          ref: refs/tags/v${{ needs.plan.outputs.version }}
      - uses: ./
        with:
          base: HEAD
      - uses: ./host
        with:
          base: HEAD
      - name: Nothing was compiled
        run: test ! -e "$RUNNER_TEMP/wouldfail/build"

  # Workflows that name the major version get the release only now. A pre-release never moves that tag.
  promote:
    needs: [plan, try]
    if: ${{ !contains(needs.plan.outputs.version, '-') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: write
    env:
      VERSION: ${{ needs.plan.outputs.version }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: refs/tags/v${{ needs.plan.outputs.version }}
      - run: git push --force origin "HEAD:refs/tags/v${VERSION%%.*}"
