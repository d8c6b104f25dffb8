"""The same as `hockeymot train`."""

import sys

from hockeymot.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
