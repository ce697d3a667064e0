# How close two scores or values must be to count as equal. The J48_ ones are Weka's C4.5's.

cdef extern from *:
    """
    #define SAPWOOD_TIE 1e-12
    #define SAPWOOD_J48_EPSILON 1e-6
    #define SAPWOOD_J48_GAP 1e-5
    """
    const double TIE "SAPWOOD_TIE"                  # scores this close are tied
    const double J48_EPSILON "SAPWOOD_J48_EPSILON"  # the same, for all of C4.5's comparisons
    const double J48_GAP "SAPWOOD_J48_GAP"          # J48 cuts no narrower gap
    const double NEGLIGIBLE "1e-9"                  # so small a part of a variance is rounding

cdef enum:
    NARROW_GAP_BITS = 10  # see `c45_cut` in grow/thresholds.pxd
