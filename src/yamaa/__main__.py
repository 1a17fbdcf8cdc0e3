"""`python -m yamaa` is the `yamaa` command."""

from yamaa.commands.main import main

main(prog_name="yamaa")
