# Save as .github/workflows/ite.yml, and set the variable ITE_GIT to the URL of ite's repository.
name: ite
on: [push, pull_request]
permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && cargo install --locked --root ~/ite --git "$ITE_GIT" ite-coordinator
        env:
          ITE_GIT: ${{ vars.ITE_GIT }}
      - run: echo ~/ite/bin >> "$GITHUB_PATH"
      - run: ite fmt --check
      - run: ite check
      - uses: actions/upload-artifact@v4
        with: { name: program, path: ~/ite/bin/ite }

  test:
    needs: verify
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: { name: program }
      - run: sudo install ite /usr/local/bin
      - run: ite run --shard ${{ matrix.shard }}/3 --log logs/${{ matrix.shard }}.itelog
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: "log-${{ matrix.shard }}", path: logs }

  # This fails if a test did not pass, and also if a shard is missing.
  report:
    needs: test
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
        with: { name: program }
      - uses: actions/download-artifact@v5
        with: { pattern: log-*, merge-multiple: true, path: logs }
      - run: sudo install ite /usr/local/bin
      - run: ite report logs --junit junit.xml --html report.html
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: reports, path: "junit.xml\nreport.html" }
