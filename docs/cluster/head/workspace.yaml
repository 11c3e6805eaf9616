load_from:
  - python_module:
      module_name: replay_assets.definitions
      attribute: defs
      location_name: replay_assets
