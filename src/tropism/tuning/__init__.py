"""The tuner, with one folder for each layer of the Organic Computing architecture."""
