defaults:
  - paper
  - _self_

network: edges_alone
options:
  width: 16
