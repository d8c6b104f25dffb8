out: data/mhptd
url: https://raw.githubusercontent.com/grant81/hockeyTrackingDataset/e522f0c
