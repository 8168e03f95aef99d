name: Test, build and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.11"
      - run: uv sync --locked
      - run: uv run ruff check . && uv run ruff format --check . && uv run mypy shmlib
      # Not kept in the Actions cache, which forks can read: Z24 may not be passed on.
      - name: Fetch the measured data
        run: uv run shmlib fetch
      - run: uv run pytest
      - run: uv run shmlib book
      - name: Check the site
        run: uv run pytest tests/test_site.py
        env:
          SHMLIB_SITE: _build/html
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  publish:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
