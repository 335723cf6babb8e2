# The Python object that holds a ScoreRule and keeps its table alive. The formulas are in scoring.pxd.

cimport cython


@cython.final
cdef class Scoring:

    def __init__(self, table, least, floor, halves):
        self.table = table
        self.rule = ScoreRule(table=&self.table[0, 0], least=least, floor=floor, by_halves=halves is not None,
                              no_second_half=halves or 0)
