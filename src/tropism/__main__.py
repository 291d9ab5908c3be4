"""`python -m tropism` is the `tropism` command."""

from tropism.cli.app import main

if __name__ == "__main__":
    main()
