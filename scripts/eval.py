"""The same as `hockeymot eval`."""

import sys

from hockeymot.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["eval", *sys.argv[1:]]))
