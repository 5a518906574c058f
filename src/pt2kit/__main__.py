from pt2kit.cli import main

main()
