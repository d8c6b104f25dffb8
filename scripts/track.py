"""The same as `hockeymot track`."""

import sys

from hockeymot.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["track", *sys.argv[1:]]))
