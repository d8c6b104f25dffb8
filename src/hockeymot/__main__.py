import sys

from hockeymot.cli.main import main

sys.exit(main())
