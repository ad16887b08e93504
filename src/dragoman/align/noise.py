import numpy as np
def find_misaligned(scores, words):
    return np.zeros(len(scores), bool)
