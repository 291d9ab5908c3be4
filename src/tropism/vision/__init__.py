"""Pictures: steganalysis, local descriptors and displays for low vision."""
