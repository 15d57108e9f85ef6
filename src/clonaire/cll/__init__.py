"""The work-up of CLL: clonality and IGHV mutational status, for research use."""
