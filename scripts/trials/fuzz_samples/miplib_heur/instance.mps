NAME knapsack
OBJSENSE
    MAX
ROWS
 N worth
 L weight
COLUMNS
    MARKER 'MARKER' 'INTORG'
    x worth 3 weight 2
    y worth 4 weight 3
    MARKER 'MARKER' 'INTEND'
RHS
    rhs weight 7
RANGES
    range weight 5
BOUNDS
 UP bound x 3
 BV bound y
ENDATA
