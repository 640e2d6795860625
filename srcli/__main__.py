from srcli.cli.main import main

main()
