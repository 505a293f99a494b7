"""`python -m radiotread.cli`."""

from radiotread.cli import main

main()
