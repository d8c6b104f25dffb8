name: paper
threshold: 0.9  # the paper's xi: only likelier edges are kept
directions: mean  # how an edge's two directed scores combine: mean, min or max
conflicts: greedy  # many-to-one: greedy (likeliest first), optimal, or drop them all
carry_embeddings: false  # Algorithm 1's handing on of a node's learned embedding
min_score: 0.5  # weaker detections are left out
