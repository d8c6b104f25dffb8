threshold: [0.1, 0.99]
directions: [mean, min, max]
conflicts: [greedy, optimal, drop]
min_score: [0.1, 0.9]
