from clonaire.cli.main import program

program()
