"""Small declarations of what to train, fly and conclude. See docs/studies.md."""
