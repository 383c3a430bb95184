from uda_cli.cli import run

run()
