"""A gallery over HTTP: the extra ``server``. See docs/service.md."""
