# The method as published: Edge Boxes, VGG-16 and a sparse dictionary. Needs the `paper` extra.
# A memory holds one kind of features, so launch with a folder of its own: memory:=~/.ros/rose-paper
/**:
  ros__parameters:
    preset: paper
    model: dictionary     # or subspace, sparse-ae, ksparse-ae, kmedoids, smrs, exhaustive
    edge_model: ""        # OpenCV's structured-edge model; empty uses gradients
