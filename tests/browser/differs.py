"""Whether two texts differ."""

# PAR left
# PAR right
# BR true false
import os

print(os.environ["left"], os.environ["left"] != os.environ["right"], sep="\n")
