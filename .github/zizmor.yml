rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions follow their tags. Any other must be pinned to a commit.
        actions/*: ref-pin
        "*": hash-pin
