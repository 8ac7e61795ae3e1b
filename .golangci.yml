version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, rowserrcheck, unconvert, unparam, usetesting]
  settings:
    errcheck:
      # A file that was written is closed explicitly; terminal output has nowhere to report to.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*os.File).Close
        - (*os.Root).Close
        - (net.Listener).Close
        - (*database/sql.Rows).Close
        - (*database/sql.Conn).Close
        - (*github.com/gofrs/flock.Flock).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    staticcheck:
      # Errors are shown to users as sentences, and many begin with a name such as Ollama.
      checks: [all, -ST1005]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
