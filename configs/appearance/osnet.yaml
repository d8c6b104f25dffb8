weights: shipped  # or colour, paper, hub:FILE, or a local file
batch_size: null  # crops at once; null suits the device
