from simstudy.cli.main import main

raise SystemExit(main())
