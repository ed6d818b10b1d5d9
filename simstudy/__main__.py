from simstudy.cli.main import command

command()
