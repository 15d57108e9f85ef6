"""MobiLLe (Abdollahi et al., PLoS Computational Biology 18: e1010411, 2022)."""
