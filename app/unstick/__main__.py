from unstick._cli.main import main

main()
