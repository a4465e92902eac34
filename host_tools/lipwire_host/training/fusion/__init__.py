"""Training a model that hears as well as sees."""
