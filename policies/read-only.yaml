# Look, but change nothing: for reviews and questions. The temporary folder stays writable.
version: 1

files:
  protect:
    - {path: "${workspace}", reason: &why This sandbox is read-only.}
    - {path: "${git_store}", reason: *why}

env:
  set: {GIT_OPTIONAL_LOCKS: "0"}
