from netemu.cli.app import main

main()
