"""Build the manual with ``sphinx-build docs site``."""

project = "simcap"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
html_theme = "furo"
html_title = "simcap"
html_show_copyright = False
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"  # JAX's ArrayLike expands to several lines
autodoc_member_order = "bysource"
napoleon_use_ivar = True
