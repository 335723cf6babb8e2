"""The site, which `make docs` builds with Sphinx.

Its source is the root of the repository, so that a link between two pages works both there and on the site.
"""

import shutil
from pathlib import Path

import fastiris

CONTENTS = {
    "Start": ["docs/install", "docs/guide"],
    "Tasks": [
        "docs/door",
        "docs/replicas",
        "docs/programme",
        "docs/service",
        "docs/mosip",
        "docs/migrating",
        "docs/evaluating",
        "docs/cluster",
    ],
    "Evidence": ["docs/benchmarks", "docs/accuracy", "docs/security", "docs/presentation-attacks", "docs/papers"],
    "Reference": ["docs/cli", "docs/api", "CHANGELOG"],
    "How it works": ["docs/architecture", "docs/segmentation", "docs/search", "docs/storage"],
}

project = "fastiris"
release = fastiris.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4
smartquotes_action = "D"  # dashes only: a docstring's "match" is a string to copy

default_role = "py:obj"  # a docstring's `name` becomes a link, if the API page has that name
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # so that one entry can describe several
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"fastiris {release}"
html_copy_source = False
html_show_copyright = False


def _add_contents(_app, page, source):
    """The side bar is added here, so that the README stays plain Markdown."""
    if page != root_doc:
        return
    for caption, pages in CONTENTS.items():
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```", ""])


def _write_index(app, error):
    if error is None and app.builder.name == "html":
        shutil.copyfile(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", _add_contents)
    app.connect("build-finished", _write_index)
