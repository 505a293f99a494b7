"""The library over HTTP. See docs/serving.md and docs/http.md."""
