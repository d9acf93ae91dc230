from tingchao.cli.main import main

main()
