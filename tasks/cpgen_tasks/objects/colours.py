"""One palette for all objects, in sRGB."""

RED = (0.85, 0.20, 0.17)
GREEN = (0.22, 0.66, 0.33)
BLUE = (0.20, 0.42, 0.85)
BRASS = (0.85, 0.66, 0.22)
STEEL = (0.62, 0.65, 0.70)
CHARCOAL = (0.22, 0.23, 0.26)
WHITE = (0.95, 0.95, 0.93)
OAK = (0.66, 0.46, 0.27)
WALNUT = (0.42, 0.27, 0.17)
