"""`python -m tongyin`, which is how torchrun starts the command."""

from tongyin.cli import main

main()
