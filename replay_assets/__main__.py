from replay_assets.cli import main

raise SystemExit(main())
