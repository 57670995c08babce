"""Offline HTML pages: one layout, one stylesheet, and plots drawn as SVG."""
