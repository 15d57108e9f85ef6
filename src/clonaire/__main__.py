from clonaire.cli.main import main

main()
