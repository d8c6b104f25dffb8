# What Hydra's launchers see of a sweep: the number of a job whose settings are already composed.
defaults:
  - _self_
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

job: null

hydra:
  output_subdir: null
  job:
    name: hockeymot
  sweep:
    dir: ${oc.env:HOCKEYMOT_LAUNCH}
    subdir: .
