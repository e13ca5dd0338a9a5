"""The front end of the ROSE paper: Edge Boxes, VGG-16 and PCA-whitening."""
