title: Damage detection in a changing climate
author: The shmlib contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", ".*/**", _build, tests, shmlib]  # .venv above all

# For `jupyter-book build .`; `shmlib book` executes the chapters itself, in parallel.
# The execution cache is not used, because it does not notice changes to shmlib.
execute:
  execute_notebooks: force
  timeout: 900
  stderr_output: remove  # a newer library's warning must not stop a reader's build; a test finds ours

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
    - shmlib.book.extension
    - shmlib.cli.reference
  config:
    nb_execution_raise_on_error: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    myst_heading_anchors: 3
    html_static_path: [book/_static]
    html_use_index: false
    html_domain_indices: false
    html_css_files: [book.css]
    html_context: {default_mode: auto}
    html_js_files: [book.js]
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_default_options:  # scikit-learn adds these to every estimator
      exclude-members: set_fit_request, set_predict_request, set_transform_request
    napoleon_use_ivar: true
    toc_object_entries_show_parents: hide
    html_theme_options:
      home_page_in_toc: true
      use_fullscreen_button: false
      navigation_with_keys: false
