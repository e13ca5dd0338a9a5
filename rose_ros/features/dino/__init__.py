"""The default front end: DINOv2-S features, its query, its verifier and the calibration of that verifier."""
