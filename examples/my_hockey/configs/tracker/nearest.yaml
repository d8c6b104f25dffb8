name: nearest
reach_heights: 1.0
