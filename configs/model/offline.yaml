width: 64  # of the linker and the finisher
steps: 2  # the linker's rounds of message passing
