pytest_plugins = ["replay_assets_tests.services.fixtures"]
