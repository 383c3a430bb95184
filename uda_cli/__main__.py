from uda_cli.cli import main

main()
